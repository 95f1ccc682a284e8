//! Windows of the X Window System, through the `libxcb` that the program has loaded already.

use std::ffi::c_void;
use std::ptr::{NonNull, null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

type Connection = *mut c_void;

#[repr(C)]
#[derive(Clone, Copy)]
struct GeometryReply {
    response_type: u8,
    depth: u8,
    sequence: u16,
    length: u32,
    root: u32,
    place: [i16; 2],
    size: [u16; 2],
}

/// A cookie is a structure of one word, which is passed as the word is.
struct Xcb {
    get_geometry: unsafe extern "C" fn(Connection, u32) -> u32,
    get_geometry_reply: unsafe extern "C" fn(Connection, u32, *mut *mut c_void) -> *mut GeometryReply,
    get_maximum_request_length: unsafe extern "C" fn(Connection) -> u32,
    generate_id: unsafe extern "C" fn(Connection) -> u32,
    create_gc: unsafe extern "C" fn(Connection, u32, u32, u32, *const u32) -> u32,
    free_gc: unsafe extern "C" fn(Connection, u32) -> u32,
    put_image: unsafe extern "C" fn(Connection, u8, u32, u32, u16, u16, i16, i16, u8, u8, u32, *const u8) -> u32,
    flush: unsafe extern "C" fn(Connection) -> i32,
}

/// A function of a library, which stays loaded.
///
/// # Safety
///
/// `F` is the function's type.
unsafe fn function<F: Copy>(library: &str, name: &str) -> Option<F> {
    // SAFETY: X's libraries do nothing when they are loaded; the rest is the caller's promise.
    unsafe {
        let library = std::mem::ManuallyDrop::new(Library::new(library).ok()?);
        library.get::<F>(name.as_bytes()).ok().map(|found| *found)
    }
}

static XCB: LazyLock<Option<Xcb>> = LazyLock::new(|| {
    const LIBRARY: &str = "libxcb.so.1";
    // SAFETY: the types are those of xcb's headers.
    unsafe {
        Some(Xcb {
            get_geometry: function(LIBRARY, "xcb_get_geometry")?,
            get_geometry_reply: function(LIBRARY, "xcb_get_geometry_reply")?,
            get_maximum_request_length: function(LIBRARY, "xcb_get_maximum_request_length")?,
            generate_id: function(LIBRARY, "xcb_generate_id")?,
            create_gc: function(LIBRARY, "xcb_create_gc")?,
            free_gc: function(LIBRARY, "xcb_free_gc")?,
            put_image: function(LIBRARY, "xcb_put_image")?,
            flush: function(LIBRARY, "xcb_flush")?,
        })
    }
});

pub fn is_available() -> bool {
    XCB.is_some()
}

#[derive(Clone, Copy)]
pub struct Window {
    xcb: &'static Xcb,
    connection: NonNull<c_void>,
    id: u32,
}

// SAFETY: any thread may use a connection of xcb's.
unsafe impl Send for Window {}
// SAFETY: as above.
unsafe impl Sync for Window {}

impl Window {
    /// # Safety
    ///
    /// The connection stays open for as long as this is used.
    pub unsafe fn of_xcb(connection: *mut c_void, id: u32) -> Option<Self> {
        Some(Self { xcb: XCB.as_ref()?, connection: NonNull::new(connection)?, id })
    }

    /// # Safety
    ///
    /// The display stays open for as long as this is used.
    pub unsafe fn of_xlib(display: *mut c_void, id: u32) -> Option<Self> {
        // SAFETY: the type is that of Xlib's header; the rest is the caller's promise.
        unsafe {
            let connection: unsafe extern "C" fn(*mut c_void) -> Connection =
                function("libX11-xcb.so.1", "XGetXCBConnection")?;
            Self::of_xcb(connection(display), id)
        }
    }

    /// With its depth in bits. `None` once it is gone, or if its pixels are not four bytes each.
    pub fn size(self) -> Option<([u32; 2], u8)> {
        let (xcb, connection, mut error) = (self.xcb, self.connection.as_ptr(), null_mut());
        // SAFETY: the connection is open, and a reply or an error is the caller's to free.
        let geometry = unsafe {
            let reply = (xcb.get_geometry_reply)(connection, (xcb.get_geometry)(connection, self.id), &mut error);
            let geometry = reply.as_ref().copied();
            libc::free(reply.cast());
            libc::free(error);
            geometry?
        };
        if [24, 32].contains(&geometry.depth) { Some((geometry.size.map(u32::from), geometry.depth)) } else { None }
    }

    /// Shows rows of blue, green, red and alpha bytes.
    pub fn show(self, width: u16, depth: u8, pixels: &[u8]) {
        const Z_PIXMAP: u8 = 2;
        const HEADER_BYTES: usize = 32;
        let (xcb, connection, row) = (self.xcb, self.connection.as_ptr(), usize::from(width).max(1) * 4);
        // SAFETY: the connection is open, and each request is given the length of its bytes.
        unsafe {
            let room = ((xcb.get_maximum_request_length)(connection) as usize * 4).saturating_sub(HEADER_BYTES);
            let (rows, context) = ((room / row).max(1), (xcb.generate_id)(connection));
            (xcb.create_gc)(connection, context, self.id, 0, null());
            for (number, part) in pixels.chunks(rows * row).enumerate() {
                let (height, top, length) = ((part.len() / row) as u16, (number * rows) as i16, part.len() as u32);
                (xcb.put_image)(
                    connection,
                    Z_PIXMAP,
                    self.id,
                    context,
                    width,
                    height,
                    0,
                    top,
                    0,
                    depth,
                    length,
                    part.as_ptr(),
                );
            }
            (xcb.free_gc)(connection, context);
            (xcb.flush)(connection);
        }
    }
}
