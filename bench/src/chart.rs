//! The headline figures as an SVG bar chart.

use std::fmt::Write;

use crate::contestant::Who;
use crate::figures::{Figures, Measure};

const PANELS: [Measure; 3] = [Measure::RerunCpu, Measure::FirstTime, Measure::BatchPss(20)];
const BARS_LEFT: f64 = 210.0;
const BARS_WIDTH: f64 = 420.0;
const ROW: usize = 22;

pub(crate) fn draw(figures: &Figures) -> String {
    let mut body = String::new();
    let mut y = 8;
    for measure in PANELS {
        let Some(row) = figures.0.get(&measure) else { continue };
        let mut bars: Vec<_> = row.iter().filter(|(who, _)| **who != Who::Plain).collect();
        bars.sort_by(|a, b| a.1.total_cmp(b.1));
        let (origin, longest) = (bars[0].1 / 3.0, bars[bars.len() - 1].1);
        y += ROW;
        let _ = writeln!(body, r#"<text x="16" y="{y}" font-weight="bold">{} (log scale)</text>"#, measure.label());
        for (who, value) in bars {
            y += ROW;
            let width = BARS_WIDTH * (value / origin).ln() / (longest / origin).ln();
            let colour = if *who == Who::Rolecall { "#1f6feb" } else { "#afb8c1" };
            let (top, name_end, value_start) = (y - 13, BARS_LEFT - 8.0, BARS_LEFT + width + 8.0);
            let _ = writeln!(
                body,
                r#"<text x="{name_end}" y="{y}" text-anchor="end">{}</text>
<rect x="{BARS_LEFT}" y="{top}" width="{width:.0}" height="16" rx="2" fill="{colour}"/>
<text x="{value_start:.0}" y="{y}">{}</text>"#,
                who.name(),
                measure.show(*value)
            );
        }
        y += ROW / 2;
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" rx="6" fill="#fff"/>
{body}</svg>
"##,
        y + 8
    )
}
