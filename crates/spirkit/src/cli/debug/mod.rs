//! `spirkit debug`: the Debug Adapter Protocol, over the debugger of `spirkit_debug`.
//!
//! One thread reads requests. The other answers them, and in between runs the program, which calls the [`Adapter`] back
//! at each stop and every so often while it moves.

mod adapter;
mod breakpoints;
mod command;
mod files;
mod launch;
mod script;
mod stops;
mod variables;
mod wire;

use self::adapter::Adapter;
use self::wire::Wire;
use super::Outcome;

#[derive(clap::Args)]
#[command(after_help = LAUNCH)]
pub struct Args {}

const LAUNCH: &str = "\
An editor starts this command. Its `launch` request takes:
  program      a shader, an Amber script, or a folder that `exec --dump` saved
  args         a list of `run`'s flags, of --allow, --warn and --deny, and of --only X[,Y[,Z]]
  stopOnEntry  whether to stop at the first statement
  cwd          the folder that paths start from";

/// Holds one session, until the client disconnects or its input ends.
pub fn run(_: Args) -> Outcome {
    let mut adapter = Adapter::new(Wire::open());
    if let Some(launch) = adapter.await_launch() {
        adapter = launch.run(adapter);
    }
    adapter.await_disconnect();
    Ok(())
}
