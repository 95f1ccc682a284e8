//! PNG files of each colour type and depth.

use png::BitDepth::{self, Eight, Four, One, Sixteen};
use png::ColorType::{self, Grayscale, GrayscaleAlpha, Indexed, Rgb};

use super::Expect::{Read, Refused, Warned};
use super::{Desk, HOLDER, check};

/// Of one pixel. The palette's second colour is red, and a little transparent.
fn picture(colour: ColorType, depth: BitDepth, pixel: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if colour == Indexed {
        encoder.set_palette(&[0, 0, 0, 255, 0, 0]);
        encoder.set_trns(&[255, 204]);
    }
    encoder.write_header().and_then(|mut writer| writer.write_image_data(pixel)).unwrap();
    file
}

#[test]
fn every_colour_type_gives_rgba() {
    check("colours", "a.PNG", picture(Rgb, Eight, &[255, 0, 51]), Read("[[1.0,0.0,0.2,1.0]]"));
    check("colours", "a.png", picture(Indexed, Eight, &[1]), Read("[[1.0,0.0,0.0,0.8]]"));
    check("colours", "a.png", picture(Grayscale, One, &[0x80]), Read("[[1.0,1.0,1.0,1.0]]"));
    check("colours", "a.png", picture(GrayscaleAlpha, Sixteen, &[0x33, 0x33, 0, 0]), Read("[[0.2,0.2,0.2,0.0]]"));
    check("levels", "a.png", picture(Grayscale, Eight, &[51]), Read("[[[51,51,51,255]]]"));
    check("counts", "a.png", picture(Rgb, Eight, &[1, 0, 0]), Read("[4278190081]"));
    check("floats", "a.png", picture(Grayscale, Sixteen, &[0, 1]), Read("[1.5259022e-5]"));
    check("steps", "a.png", picture(Grayscale, Four, &[0x30]), Read("[3]"));
    check("floats", "a.png", picture(Grayscale, Four, &[0x30]), Read("[0.2]"));
    check("heights", "a.png", picture(Rgb, Eight, &[51; 3]), Read("[[0.2]]"));
}

#[test]
fn losses_and_faults_are_named() {
    let (orange, deep) = (picture(Rgb, Eight, &[255, 51, 0]), picture(Grayscale, Sixteen, &[255, 254]));
    check("heights", "a.png", &orange, Refused("there is room for one channel"));
    check("floats", "a.png", &orange, Warned("[1.0,0.2,0.0]", "each pixel gave 3 numbers"));
    check("heights", "a.png", picture(GrayscaleAlpha, Eight, &[51, 0]), Warned("[[0.2]]", "transparency was dropped"));
    check("photo", "a.png", &deep, Refused("has 16 bits a channel"));
    check("levels", "a.png", &deep, Refused("65534 does not fit in u8"));
    check("counts", "a.png", &deep, Refused("must have 8 bits a channel"));
    check("photo", "a.png", b"\xff\xd8\xff\xe0", Refused("this is a JPEG picture"));
    check("photo", "a.png", &orange[..40], Refused("not a PNG picture"));
}

#[test]
fn saving_says_what_it_clamped() {
    let desk = Desk::new().with("holder.wgsl", HOLDER);
    let ran = desk.run("run holder.wgsl --in heights=[[-1,0.2,7]] --out heights=a.png");
    assert!(ran.err.contains("a.png: 2 of the numbers were clamped"), "{ran:?}");
    check("heights", "a.png", std::fs::read(desk.path("a.png")).unwrap(), Read("[[0.0,0.2,1.0]]"));
}
