//! Turns the reference benchmark's `--json` report into the table and the chart of `docs/performance.md`.

use std::fmt::Write;

use serde_json::Value;

use crate::{Result, geometric_mean};

const CHART: &str = "docs/performance.svg";
/// The chart's axis is logarithmic, and starts at lavapipe's speed.
const TICKS: [u32; 9] = [1, 2, 5, 10, 20, 50, 100, 200, 500];
const WIDTH: f64 = 720.0;
const LEFT: f64 = 110.0;
const TOP: f64 = 44.0;
const ROW: f64 = 24.0;

struct Row<'a> {
    kernel: &'a str,
    /// In milliseconds: spirkit, lavapipe and the C twin.
    dispatch: [f64; 3],
    compile: [f64; 2],
}

pub fn run(arguments: &[String]) -> Result {
    let [path] = arguments else { return Err("usage: cargo xtask chart REPORT.json".into()) };
    let report: Value = serde_json::from_slice(&std::fs::read(path)?)?;
    let mut rows = Vec::new();
    for (kernel, results) in report["kernels"].as_object().ok_or("the report has no kernels")? {
        let time = |contender: &str, field: &str| {
            results[contender][field].as_f64().ok_or(format!("{kernel} has no {field} for {contender}"))
        };
        let dispatch = [time("spirkit", "ms")?, time("lavapipe", "ms")?, time("native", "ms")?];
        rows.push(Row { kernel, dispatch, compile: [time("spirkit", "compile_ms")?, time("lavapipe", "compile_ms")?] });
    }
    print_table(&rows);
    Ok(std::fs::write(crate::root().join(CHART), chart(&rows)?)?)
}

fn print_table(rows: &[Row<'_>]) {
    println!(
        "| Kernel | spirkit, ms | lavapipe, ms | C, ms | Against lavapipe | Share of C | Compile, ms | lavapipe's compile, ms |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for Row { kernel, dispatch: [own, peer, native], compile: [compile, peer_compile] } in rows {
        let (speedup, share) = (peer / own, 100.0 * native / own);
        println!(
            "| {kernel} | {own:.2} | {peer:.1} | {native:.2} | {speedup:.1}x | {share:.0}% | {compile:.1} | {peer_compile:.0} |"
        );
    }
    let mean = |ratio: fn(&Row<'_>) -> f64| geometric_mean(rows.iter().map(ratio));
    let (speedup, share) =
        (mean(|row| row.dispatch[1] / row.dispatch[0]), 100.0 * mean(|row| row.dispatch[2] / row.dispatch[0]));
    let compile = mean(|row| row.compile[1] / row.compile[0]);
    println!("| geometric mean | | | | **{speedup:.1}x** | **{share:.0}%** | **{compile:.0}x** sooner | |");
}

fn chart(rows: &[Row<'_>]) -> Result<String> {
    let x =
        |speedup: f64| LEFT + (WIDTH - LEFT - 30.0) * speedup.max(1.0).ln() / f64::from(TICKS[TICKS.len() - 1]).ln();
    let (bottom, mut svg) = (TOP + ROW * rows.len() as f64, String::new());
    let size = format!(r#"width="{WIDTH}" height="{}""#, bottom + 28.0);
    writeln!(svg, r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">"#)?;
    writeln!(svg, r#"<rect {size} fill="white"/>"#)?;
    writeln!(
        svg,
        r#"<text x="{LEFT}" y="24">Times lavapipe's speed: spirkit (bars) and hand-written C (marks)</text>"#
    )?;
    for tick in TICKS {
        let at = x(tick.into());
        writeln!(svg, r##"<path d="M{at:.0} {TOP}V{bottom}" stroke="#ddd"/>"##)?;
        writeln!(svg, r#"<text x="{at:.0}" y="{}" text-anchor="middle">{tick}x</text>"#, bottom + 18.0)?;
    }
    for (Row { kernel, dispatch: [own, peer, native], .. }, number) in rows.iter().zip(0..) {
        let y = TOP + ROW * f64::from(number) + 4.0;
        let name = kernel.replace('&', "&amp;").replace('<', "&lt;");
        writeln!(svg, r#"<text x="{}" y="{}" text-anchor="end">{name}</text>"#, LEFT - 8.0, y + 12.0)?;
        writeln!(
            svg,
            r##"<rect x="{LEFT}" y="{y}" width="{:.0}" height="16" fill="#3b7dd8"/>"##,
            x(peer / own) - LEFT
        )?;
        writeln!(svg, r#"<rect x="{:.0}" y="{}" width="3" height="20"/>"#, x(peer / native) - 1.0, y - 2.0)?;
    }
    Ok(svg + "</svg>\n")
}
