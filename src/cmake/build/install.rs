//! Installing into our own directory, and nowhere else.

use std::path::{Component, Path, PathBuf};

use crate::cmake::configure::tree::Tree;
use crate::cmake::copies;
use crate::cmake::file_api::Model;
use crate::cmake::settings::Settings;
use crate::util::{fs, text};
use crate::{Error, Result};

pub(in crate::cmake) fn install(tree: &Tree<'_>, model: &Model, settings: &Settings) -> Result<()> {
    let prefix = tree.prefix;
    // What an earlier build installed may no longer have a rule.
    let for_out_dir = stage_for_out_dir(prefix);
    for dir in [prefix, &for_out_dir] {
        if dir.exists() {
            std::fs::remove_dir_all(dir).map_err(Error::io("remove", dir))?;
        }
    }
    fs::create_dir(prefix)?;
    if settings.install_all {
        install_one(tree, model, None)?;
    }
    for component in text::unique(&settings.components) {
        if !install_one(tree, model, Some(component))? {
            return Err(installs_nothing(tree, model, component));
        }
    }
    if let Some(out_dir) = tree.session.env.cargo_out_dir() {
        copies::update(
            &format!("{}.rules", tree.name),
            &[(&for_out_dir, "")],
            out_dir,
        )?;
    }
    Ok(())
}

fn installs_nothing(tree: &Tree<'_>, model: &Model, component: &str) -> Error {
    let rules = model.install_rules();
    let known = rules.iter().filter_map(|rule| rule["component"].as_str());
    let nearest = text::nearest(component, known.filter(|name| *name != component));
    let advice = if nearest.is_empty() {
        "check the project's `install` commands, and the defines that enable them".into()
    } else {
        format!("the nearest other components are {}", nearest.join(", "))
    };
    let headline = format!(
        "the component `{component}` of the CMake project `{}` installs nothing",
        tree.name
    );
    Error::input(headline).help(advice)
}

/// Holds the files whose rules name a destination in `OUT_DIR`, until they are copied there.
fn stage_for_out_dir(prefix: &Path) -> PathBuf {
    prefix.with_file_name("o")
}

/// Where `DESTDIR` sends an absolute path.
fn staged(stage: &Path, path: &Path) -> PathBuf {
    let is_root = |part: &Component<'_>| matches!(part, Component::Prefix(_) | Component::RootDir);
    stage.join(PathBuf::from_iter(
        path.components().filter(|part| !is_root(part)),
    ))
}

/// Installs one component, or all. Returns whether any file was installed.
fn install_one(tree: &Tree<'_>, model: &Model, component: Option<&str>) -> Result<bool> {
    let prefix = tree.prefix;
    // A rule with an absolute destination ignores the prefix, but not DESTDIR.
    let stage = prefix.with_file_name("s");
    let _ = std::fs::remove_dir_all(&stage);
    let count_before = fs::files_below(prefix).len();

    let mut command = tree.command(&tree.tools.cmake.program);
    // In a project's own install code, CMAKE_BINARY_DIR is the current directory.
    command.current_dir(&model.build_dir);
    command.env("DESTDIR", &stage);
    command.arg("--install").arg(&model.build_dir);
    command.args(model.config_args());
    command.arg("--prefix").arg(prefix);
    if let Some(name) = component {
        command.args(["--component", name]);
    }
    let build_type = model.build_type().to_ascii_lowercase();
    if build_type == "release" || build_type == "minsizerel" {
        command.arg("--strip");
    }
    tree.run("install", &mut command)?;

    let has_moved = move_out_of_stage(tree, &stage)?;
    let _ = std::fs::remove_dir_all(&stage);
    // A rule's own code may write straight into the prefix.
    Ok(has_moved || fs::files_below(prefix).len() > count_before)
}

/// Moves the files that are meant for the prefix or for `OUT_DIR`, and warns of others. Returns whether any moved.
fn move_out_of_stage(tree: &Tree<'_>, stage: &Path) -> Result<bool> {
    let env = tree.session.env;
    let prefix = tree.prefix;
    let staged_prefix = staged(stage, prefix);
    let staged_out_dir = env.cargo_out_dir().map(|dir| staged(stage, dir));
    let mut has_moved = false;
    for file in fs::files_below(stage) {
        let destination = if let Ok(relative) = file.strip_prefix(&staged_prefix) {
            prefix.join(relative)
        } else if let Some(dir) = &staged_out_dir
            && let Ok(relative) = file.strip_prefix(dir)
        {
            stage_for_out_dir(prefix).join(relative)
        } else {
            let wanted = Path::new("/").join(file.strip_prefix(stage).unwrap_or(&file));
            env.warn(format!(
                "`{}`: {} lies outside the prefix, and was not installed",
                tree.name,
                wanted.display()
            ));
            continue;
        };
        fs::create_dir(destination.parent().unwrap_or(prefix))?;
        std::fs::rename(&file, &destination).map_err(Error::io("write", &destination))?;
        has_moved = true;
    }
    Ok(has_moved)
}
