//! `--watch`: the values of expressions at a line, as a table by invocation.

use std::path::Path;
use std::str::FromStr;

use serde_json::{Value, json};
use spirkit_debug::{Expression, Recorder, Setup, Sources, Style, Wanted, WatchPoint, WatchTable};
use spirkit_spirv::Diagnostic;

use super::{JobArgs, Session, recorded};
use crate::cli::{Failure, Outcome};
use crate::run::Purpose;

/// Of each table: by default, and under `--full`.
const ROWS: usize = 4096;
const ROWS_IN_FULL: usize = 1 << 20;

/// `[FILE:]LINE:EXPRESSION,...`
#[derive(Clone)]
pub struct Watch {
    file: Option<String>,
    line: u32,
    /// Each with its text.
    columns: Vec<(String, Expression)>,
}

impl FromStr for Watch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let pieces: Vec<&str> = text.split(':').collect();
        let lines = pieces[..pieces.len() - 1].iter().enumerate();
        let found = lines.filter_map(|(at, piece)| Some((at, piece.trim().parse().ok()?))).next();
        let (at, line) =
            found.ok_or("expected a line and what to show there, as in `17:i,sum` or `blur.glsl:17:tile[i]`")?;
        let (expressions, mut depth) = (pieces[at + 1..].join(":"), 0);
        let is_between = |character| {
            depth += i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']'));
            character == ',' && depth == 0
        };
        let parse =
            |text: &str| Ok((text.trim().to_owned(), text.parse().map_err(|why| format!("in `{text}`: {why}"))?));
        let columns = expressions.split(is_between).map(parse).collect::<Result<_, String>>()?;
        Ok(Self { file: (at > 0).then(|| pieces[..at].join(":")), line, columns })
    }
}

impl Watch {
    /// `saved` are the texts of the columns that `--out` names.
    fn point(&self, sources: &Sources, main_file: Option<&str>, saved: &[&str]) -> Outcome<WatchPoint> {
        let files = sources.files();
        let wanted = self.file.as_deref().or(main_file).unwrap_or_default();
        let file = files.iter().find(|file| Path::new(&file.name).ends_with(wanted)).ok_or_else(|| {
            let names = spirkit_data::list(files.iter().map(|file| &file.name));
            Failure::usage(format!("the shader has no code in `{wanted}`; its files are {names}"))
        })?;
        let line = file.line_with_code(self.line);
        let line =
            line.ok_or_else(|| Failure::usage(format!("no code runs at line {} of {}", self.line, file.name)))?;
        let columns = self.columns.iter().map(|(text, expression)| (expression.clone(), saved.contains(&&**text)));
        Ok(WatchPoint { file: file.name.clone(), line, columns: columns.collect() })
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(text, _)| text.as_str())
    }
}

pub fn run(args: &JobArgs, watches: &[Watch], only: Option<[u32; 3]>) -> Outcome {
    if matches!(args.device.device, crate::Device::Vulkan(_)) {
        return Err(Failure::usage("--watch runs on spirkit's interpreter, not on a Vulkan device"));
    }
    let texts: Vec<&str> = watches.iter().flat_map(Watch::texts).collect();
    let (mut session, outputs) = Session::with_watched(args, args.device.open()?, Purpose::Run, &texts)?;
    if let Some(invocation) = only {
        session.check_invocation(invocation)?;
    }
    let setup = Setup { only, ..Setup::default() };
    let main_file = session.make_inspectable(&setup.sources)?;
    let saved: Vec<&str> = outputs.iter().map(|output| output.target.as_str()).collect();
    if let Some(text) = saved.iter().find(|&saved| texts.iter().filter(|&text| text == saved).count() > 1) {
        return Err(Failure::usage(format!(
            "`{text}` is watched more than once, so `--out` cannot tell which to save"
        )));
    }
    let points = watches.iter().map(|watch| watch.point(&setup.sources, main_file.as_deref(), &saved));
    let points: Vec<WatchPoint> = points.collect::<Outcome<_>>()?;
    let most_rows = if args.full { ROWS_IN_FULL } else { ROWS };
    let style = Style { is_whole: args.full, ..Style::default() };
    let recorder = Recorder::new(setup, Wanted { points: points.clone(), most_rows, style, ..Wanted::default() });
    let mut conclusion = session.execute_alone(&*recorder.device())?;

    for ((watch, point), mut table) in watches.iter().zip(&points).zip(recorder.take().points) {
        let place = format!("{}:{}", point.file, point.line);
        if let Some((text, why)) = watch.texts().zip(&table.errors).find_map(|(text, why)| Some((text, why.as_ref()?)))
        {
            return Err(Failure::usage(format!("`{text}` cannot be watched at {place}: {why}")));
        }
        for (text, numbers) in watch.texts().zip(std::mem::take(&mut table.numbers)) {
            for output in outputs.iter().filter(|output| output.target == text) {
                conclusion.files.extend(numbers.clone().map(|numbers| recorded::file(output, numbers)).transpose()?);
            }
        }
        if let dropped @ 1.. = table.visits - table.rows.len() as u64
            && !args.quiet
        {
            let note = Diagnostic::note(format!("{dropped} later visits of {place} are not shown"));
            let help = "`--only` chooses one invocation, `--full` shows more, and `--out NAME=FILE.npy` saves all";
            conclusion.main.report.findings.push(note.with_help(help));
        }
        if args.json {
            conclusion.watched.push(to_json(watch, point, &table));
        } else if !args.quiet {
            conclusion.main.report.printed.extend(to_lines(watch, &place, &table));
        }
    }
    session.conclude(conclusion)
}

fn to_json(watch: &Watch, point: &WatchPoint, table: &WatchTable) -> Value {
    let rows =
        table.rows.iter().map(|row| json!({ "id": row.who.coordinates(), "visit": row.visit, "values": row.values }));
    let names: Value = watch.texts().collect();
    let rows: Value = rows.collect();
    json!({ "file": point.file, "line": point.line, "expressions": names, "visits": table.visits, "rows": rows })
}

/// Visits are numbered only if some invocation has several.
fn to_lines(watch: &Watch, place: &str, table: &WatchTable) -> Vec<String> {
    let Some(first) = table.rows.first() else { return vec![format!("{place}: never reached")] };
    let mut cells =
        vec![[first.who.noun(), "visit"].into_iter().chain(watch.texts()).map(str::to_owned).collect::<Vec<_>>()];
    cells.extend(table.rows.iter().map(|row| [&[row.who.id(), row.visit.to_string()], &row.values[..]].concat()));
    if table.rows.iter().all(|row| row.visit == 1) {
        cells.iter_mut().for_each(|row| drop(row.remove(1)));
    }
    let width = |column: usize| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..cells[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let padded = row.iter().zip(&widths).map(|(cell, width)| " ".repeat(2 + width - cell.chars().count()) + cell);
        padded.collect()
    };
    [format!("{place}:")].into_iter().chain(cells.iter().map(line)).collect()
}
