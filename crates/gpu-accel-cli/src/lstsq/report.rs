//! Prints a fit as a table or as JSON.

use std::io::Write;

use anyhow::Result;
use gpu_accel::array::linalg::Regression;
use gpu_accel::array::ndarray::{ArrayView1, Axis};
use serde_json::{Value, json};

use crate::output::{Omissions, printable};

pub struct Report {
    pub fit: Regression,
    pub terms: Vec<String>,
    pub targets: Vec<String>,
    /// The rows that lacked a value.
    pub dropped: u64,
    pub omissions: Vec<Omissions>,
}

impl Report {
    /// A figure that each target has is a list, or a plain number if there is only one target.
    pub fn json(&self, out: &mut impl Write) -> Result<()> {
        let fit = &self.fit;
        let each_target = |values: ArrayView1<f64>| -> Value {
            if values.len() == 1 { values[0].into() } else { values.to_vec().into() }
        };
        let [coefficients, standard_errors] = [&fit.coefficients, &fit.standard_errors]
            .map(|matrix| matrix.axis_iter(Axis(0)).map(each_target).collect::<Value>());
        let mut report = json!({
            "terms": self.terms,
            "coefficients": coefficients,
            "standard_errors": standard_errors,
            "rank": fit.rank,
            "condition_number": fit.condition_number,
            "r_squared": each_target(fit.r_squared.view()),
            "residual_std": each_target(fit.residual_std.view()),
            "rows": fit.rows,
            "dropped_rows": self.dropped,
            "degrees_of_freedom": fit.degrees_of_freedom,
            "refined": fit.refined,
        });
        self.omissions.iter().for_each(|omissions| omissions.add_to(&mut report));
        Ok(writeln!(out, "{report}")?)
    }

    pub fn table(&self, out: &mut impl Write) -> Result<()> {
        let fit = &self.fit;
        let width = self.terms.iter().map(|name| name.chars().count()).fold(16, usize::max);
        let mut line = |label: &str, value: &str, error: &str| {
            let label = printable(label);
            writeln!(out, "{}", format!("{label:width$}  {value:>22}  {error:>14}").trim_end())
        };
        for (target, name) in self.targets.iter().enumerate() {
            line(&format!("fit of {name}"), "coefficient", "standard error")?;
            for (term, name) in self.terms.iter().enumerate() {
                let [value, error] =
                    [&fit.coefficients, &fit.standard_errors].map(|x| x[[term, target]]);
                line(name, &rounded(value, 15), &rounded(error, 6))?;
            }
            line("", "", "")?;
            line("R²", &rounded(fit.r_squared[target], 10), "")?;
            line("residual std", &rounded(fit.residual_std[target], 10), "")?;
            line("", "", "")?;
        }
        line("rows", &fit.rows.to_string(), "")?;
        if self.dropped > 0 {
            line("dropped rows", &self.dropped.to_string(), "")?;
        }
        line("rank", &format!("{} of {}", fit.rank, self.terms.len()), "")?;
        line("condition number", &rounded(fit.condition_number, 4), "")?;
        line("refined", if fit.refined { "yes" } else { "no: above --memory" }, "")?;
        self.omissions.iter().try_for_each(|omissions| omissions.print(out))?;
        if fit.rank < self.terms.len() {
            writeln!(out, "The terms are dependent, so these are the coefficients of least norm.")?;
        }
        Ok(())
    }
}

fn rounded(value: f64, digits: usize) -> String {
    let nearest = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if value.is_nan() { "undefined".into() } else { format!("{nearest:?}") }
}
