//! The layer rule: each crate depends on exactly one workspace crate, the one directly below it.
//! The file formats are a leaf beside the chain: they depend on none of it, and one layer uses them.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::cargo::{self, list};

pub const FACADE: &str = "gpu-accel";
pub const COMMAND: &str = "gpu-accel-cli";

/// The other front end, which is published as a wheel.
const BINDING: &str = "gpu-python";

const LEAF: &str = "gpu-formats";
const LEAF_USER: &str = "gpu-array";

/// The layers, bottom first. The chain is those of them that exist.
const LAYERS: [&str; 8] =
    ["gpu-sys", "gpu-driver", "gpu-solver", "gpu-array", "gpu-ops", "gpu-index", FACADE, COMMAND];

/// Every published crate, each after those that it depends on.
pub fn published() -> impl Iterator<Item = &'static str> {
    [LEAF].into_iter().chain(LAYERS)
}

pub fn run() -> Result<()> {
    let violations = violations(cargo::packages()?);
    ensure!(violations.is_empty(), "the layer rule is broken:\n{}", violations.join("\n"));
    Ok(())
}

fn violations(packages: &[Value]) -> Vec<String> {
    let name = |item: &Value| item["name"].as_str().unwrap_or_default().to_owned();
    let member = |wanted: &str| packages.iter().find(|package| package["name"] == wanted);
    let mut violations = Vec::new();

    let mut below = None;
    for package in LAYERS.into_iter().filter_map(member) {
        let layer = name(package);
        let dependencies = list(&package["dependencies"]);
        for other in dependencies.iter().map(name) {
            let is_own_leaf = layer == LEAF_USER && other == LEAF;
            if member(&other).is_some() && Some(&other) != below.as_ref() && !is_own_leaf {
                violations
                    .push(format!("{layer} depends on {other}, which is not directly below it"));
            }
        }
        // Cargo gives a kind only to dev-dependencies and build-dependencies.
        if let Some(below) = below.replace(layer.clone())
            && !dependencies.iter().any(|other| other["name"] == below && other["kind"].is_null())
        {
            violations.push(format!("{layer} does not depend on {below}, the layer below it"));
        }
    }

    for other in member(LEAF).into_iter().flat_map(|leaf| list(&leaf["dependencies"])).map(name) {
        if member(&other).is_some() {
            violations.push(format!("{LEAF} is a leaf, and depends on {other}"));
        }
    }

    for other in member(BINDING).into_iter().flat_map(|it| list(&it["dependencies"])).map(name) {
        if member(&other).is_some() && other != FACADE {
            violations
                .push(format!("{BINDING} depends on {other}, which is not directly below it"));
        }
    }

    for package in packages.iter().filter(|package| !published().any(|own| package["name"] == own))
    {
        if !package["publish"].as_array().is_some_and(Vec::is_empty) {
            violations
                .push(format!("{} is no layer, so it needs `publish = false`", name(package)));
        }
    }
    violations
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Three layers, with a gap in the list below the top one, whose dependencies are given.
    fn violations_with(top: Value) -> Vec<String> {
        violations(&[
            json!({"name": "gpu-ops", "dependencies": top}),
            json!({"name": "gpu-sys", "dependencies": [{"name": "cudarc"}]}),
            json!({"name": "gpu-driver", "dependencies": [{"name": "gpu-sys"}]}),
            json!({"name": "gpu-emulator", "publish": [], "dependencies": [{"name": "gpu-sys"}]}),
        ])
    }

    #[test]
    fn the_chain_is_the_layers_that_exist() {
        assert_eq!(violations_with(json!([{"name": "gpu-driver"}, {"name": "rayon"}])), [""; 0]);
    }

    #[test]
    fn reaching_past_the_layer_below_is_a_violation_even_for_tests() {
        for (other, kind) in [("gpu-sys", None), ("gpu-sys", Some("dev")), ("gpu-emulator", None)] {
            assert_eq!(
                violations_with(json!([{"name": "gpu-driver"}, {"name": other, "kind": kind}])),
                [format!("gpu-ops depends on {other}, which is not directly below it")]
            );
        }
    }

    #[test]
    fn a_layer_that_does_not_use_the_one_below_is_a_violation() {
        assert_eq!(
            violations_with(json!([{"name": "gpu-driver", "kind": "dev"}])),
            ["gpu-ops does not depend on gpu-driver, the layer below it"]
        );
    }

    #[test]
    fn the_leaf_has_one_user_and_uses_no_layer() {
        assert_eq!(
            violations(&[
                json!({"name": "gpu-formats", "dependencies": [{"name": "csv"}, {"name": "gpu-ops"}]}),
                json!({"name": "gpu-array", "dependencies": [{"name": "gpu-formats"}]}),
                json!({"name": "gpu-ops", "dependencies": [{"name": "gpu-array"}, {"name": "gpu-formats"}]}),
            ]),
            [
                "gpu-ops depends on gpu-formats, which is not directly below it",
                "gpu-formats is a leaf, and depends on gpu-ops"
            ]
        );
    }

    #[test]
    fn a_published_crate_cannot_stand_outside_the_chain() {
        assert_eq!(
            violations(&[json!({"name": "gpu-extra", "publish": null})]),
            ["gpu-extra is no layer, so it needs `publish = false`"]
        );
    }
}
