//! Removes temporary files when a signal ends the command.

use libc::{SIGHUP, SIGINT, SIGTERM, c_int};
use signal_hook::iterator::Signals;
use spirkit_source::TempFolder;

/// The process still dies of the signal, which is how a shell knows to stop its loop.
pub fn clean_up_on_signals() {
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&it| !is_ignored(it))) else {
        return;
    };
    _ = std::thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            TempFolder::remove_all_before(|| _ = signal_hook::low_level::emulate_default_handler(signal));
        }
    });
}

/// As under `nohup`, or in a script's background job.
#[expect(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes the current one there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
