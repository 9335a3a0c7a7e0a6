//! The text in a `.npy` header: `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
//!
//! The crates for this format parse any Python literal, with a parser generator that needs a C compiler
//! and adds a tenth to a clean build. A plain array's header has only strings, booleans and one tuple.

use crate::error::{Error, Result, quoted, refuse};

#[derive(Debug, PartialEq)]
pub struct Header<'a> {
    pub descriptor: &'a str,
    pub fortran_order: bool,
    pub shape: Vec<u64>,
}

impl<'a> Header<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut text = Tokens(text);
        let mut descriptor = None;
        let mut fortran_order = None;
        let mut shape = None;
        text.list("{", "}", |text| {
            let key = text.string()?;
            text.expect(":")?;
            let repeated = match key {
                "descr" if text.take("[") || text.take("(") => {
                    refuse!(
                        "it holds a structured array, and only arrays of plain numbers can be read"
                    )
                }
                "descr" => descriptor.replace(text.string()?).is_some(),
                "fortran_order" => fortran_order.replace(text.boolean()?).is_some(),
                "shape" => shape.replace(text.shape()?).is_some(),
                _ => refuse!("its header is damaged: it has the unknown key {}", quoted(key)),
            };
            if repeated {
                refuse!("its header is damaged: it has {key:?} twice");
            }
            Ok(())
        })?;
        if !text.0.trim_ascii().is_empty() {
            return Err(text.unexpected("its end"));
        }
        let missing = |key: &str| Error::Bad(format!("its header is damaged: it has no {key:?}"));
        Ok(Self {
            descriptor: descriptor.ok_or_else(|| missing("descr"))?,
            fortran_order: fortran_order.ok_or_else(|| missing("fortran_order"))?,
            shape: shape.ok_or_else(|| missing("shape"))?,
        })
    }

    /// The text as NumPy writes it, before padding.
    pub fn text(&self) -> String {
        let lens: Vec<_> = self.shape.iter().map(u64::to_string).collect();
        format!(
            "{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}",
            self.descriptor,
            if self.fortran_order { "True" } else { "False" },
            lens.join(", "),
            if lens.len() == 1 { "," } else { "" },
        )
    }
}

/// The text that is still to be read.
struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    /// Consumes `token` if it comes next, and says whether it did.
    fn take(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_ascii_start();
        let Some(rest) = self.0.strip_prefix(token) else { return false };
        self.0 = rest;
        true
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found = quoted(self.0.trim_ascii());
        Error::Bad(format!("its header is damaged: {found} stands where {wanted} should be"))
    }

    /// Items between brackets, with commas between them and perhaps after the last.
    fn list(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        while !self.take(close) {
            item(self)?;
            if !self.take(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn string(&mut self) -> Result<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.take(quote));
        let parts = quote.and_then(|quote| self.0.split_once(quote));
        let (string, rest) = parts.ok_or_else(|| self.unexpected("a string"))?;
        self.0 = rest;
        Ok(string)
    }

    fn boolean(&mut self) -> Result<bool> {
        if self.take("True") {
            Ok(true)
        } else if self.take("False") {
            Ok(false)
        } else {
            Err(self.unexpected("True or False"))
        }
    }

    fn shape(&mut self) -> Result<Vec<u64>> {
        let mut shape = Vec::new();
        self.list("(", ")", |text| {
            let rest = text.0.trim_start_matches(|letter: char| letter.is_ascii_digit());
            let digits = &text.0[..text.0.len() - rest.len()];
            shape.push(digits.parse().map_err(|_| text.unexpected("a length below 2⁶⁴"))?);
            // Python 2 wrote shapes such as (2L, 3L).
            text.0 = rest.strip_prefix('L').unwrap_or(rest);
            Ok(())
        })?;
        Ok(shape)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_spacing_quotes_and_order_give_the_same_header() {
        let expected = Header { descriptor: "<f4", fortran_order: true, shape: vec![2, 30] };
        let numpys = "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 30), }";
        assert_eq!(expected.text(), numpys);
        for text in [
            numpys,
            "{'descr':'<f4','fortran_order':True,'shape':(2L,30L)}   \n",
            r#" { "shape" : ( 2 , 30 , ) , "fortran_order" : True , "descr" : "<f4" } "#,
        ] {
            assert_eq!(Header::parse(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_damaged_header_is_refused_with_its_cause() {
        for (text, cause) in [
            ("{'descr': '<f4', 'shape': ()}", "no \"fortran_order\""),
            ("{'shape': (), 'shape': ()}", "\"shape\" twice"),
            ("{'shape': (2 3)}", "\"3)}\" stands where `)`"),
            ("{'shape': (-1,)}", "a length"),
            ("{'shape': (18446744073709551616,)}", "a length below 2⁶⁴"),
            ("{'fortran_order': 1}", "True or False"),
            ("{'descr': '<f4}", "a string"),
            ("{'descr': [('x', '<f4')]}", "structured"),
            ("{'order': 'C'}", "unknown key \"order\""),
            ("{} {}", "its end"),
        ] {
            let error = Header::parse(text);
            assert!(matches!(&error, Err(Error::Bad(why)) if why.contains(cause)), "{error:?}");
        }
    }
}
