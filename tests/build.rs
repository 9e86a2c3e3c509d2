//! Generates one test for each file in `scenarios/<topic>/`.

use std::{env, error::Error, fmt::Write, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=scenarios");
    let (mut tests, mut files) = (String::new(), Vec::new());
    for directory in fs::read_dir("scenarios")? {
        let directory = directory?;
        let topic = directory.file_name().to_string_lossy().into_owned();
        let entries = fs::read_dir(directory.path())
            .map_err(|error| format!("scenarios/{topic} must be a directory: {error}"))?;
        writeln!(tests, "mod {topic} {{")?;
        for entry in entries {
            let file_name = entry?.file_name().to_string_lossy().into_owned();
            let file = format!("{topic}/{file_name}");
            let name = file_name
                .strip_suffix(".yaml")
                .ok_or(format!("scenarios/{file} is not a .yaml file"))?
                .to_lowercase()
                .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            writeln!(
                tests,
                "#[tokio::test] async fn {name}() {{ super::assert_file_passes({file:?}).await }}"
            )?;
            files.push(file);
        }
        writeln!(tests, "}}")?;
    }
    files.sort();
    writeln!(tests, "pub const FILES: &[&str] = &{files:?};")?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("scenarios.rs"), tests)?)
}
