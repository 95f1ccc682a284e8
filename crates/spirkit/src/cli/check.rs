//! `spirkit check`.

use super::Outcome;
use super::run::{JobArgs, Session};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
}

pub fn run(args: Args) -> Outcome {
    let checker = args.job.device.open_checked(args.job.device.checks())?;
    let session = Session::new(&args.job, checker)?;
    session.conclude(session.execute()?)
}
