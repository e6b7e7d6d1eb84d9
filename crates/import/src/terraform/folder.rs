//! The blocks in one module's folder, and in the local modules that it calls.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail, ensure};

use super::clusters;
use super::files::{self, Attribute, Block};
use super::installed::Installed;
use super::named::Named;
use super::source::{self, Source};
use super::version::Versions;
use crate::budget::{Budget, SYSTEM_CALL};
use crate::call::Module;

const MAX_MODULE_DEPTH: usize = 16;

pub(super) struct Folder {
    pub(super) path: PathBuf,
    declarations: Declarations,
    sources: HashMap<String, Source>,
    /// Whether the folder calls a supported module, directly or through local modules.
    pub(super) reaches_supported_module: bool,
    pub(super) creates_cluster: bool,
}

impl Folder {
    /// Also returns a note for each module call that is skipped.
    pub(super) fn load(
        path: &Path,
        installed: &Installed,
        budget: &Budget,
    ) -> Result<(Rc<Self>, Vec<String>)> {
        let mut loader = Loader { loaded: HashMap::new(), notes: Vec::new(), installed, budget };
        Ok((loader.folder(path.to_owned(), &[])?, loader.notes))
    }

    pub(super) fn all(&self, kind: &'static str) -> impl Iterator<Item = &Block> {
        self.declarations.all(kind)
    }

    /// The name of an aliased provider includes the alias, as in `aws.west`.
    pub(super) fn block(&self, kind: &'static str, name: &str) -> Option<&Block> {
        self.declarations.blocks.get(kind)?.get(name)
    }

    pub(super) fn local(&self, name: &str) -> Option<&Attribute> {
        self.declarations.locals.get(name)
    }

    /// The supported module of which this folder is a copy. A folder that calls a supported module is a
    /// wrapper, even if it declares the same variables.
    pub(super) fn as_supported_module(&self) -> Option<Module> {
        source::identify_by_variables(|name| self.block("variable", name).is_some())
            .filter(|_| !self.reaches_supported_module)
    }

    pub(super) fn resources_of_type(&self, r#type: &str) -> impl Iterator<Item = &Block> {
        self.all("resource").filter(move |it| it.name.split('.').next() == Some(r#type))
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = (&Block, &Source)> {
        self.all("module").filter_map(|it| self.call(&it.name))
    }

    pub(super) fn call(&self, name: &str) -> Option<(&Block, &Source)> {
        self.block("module", name).zip(self.sources.get(name))
    }
}

/// Reads each folder once, however many calls lead to it.
struct Loader<'a> {
    loaded: HashMap<PathBuf, Source>,
    notes: Vec<String>,
    installed: &'a Installed,
    budget: &'a Budget,
}

impl Loader<'_> {
    /// `callers` has the names of the `module` blocks that lead to the folder.
    fn folder(&mut self, path: PathBuf, callers: &[&str]) -> Result<Rc<Folder>> {
        let declarations = Declarations::read(&path, self.budget)?;
        let mut sources = HashMap::new();
        for call in declarations.all("module") {
            let names = [callers, &[&call.name]].concat();
            self.budget.charge(SYSTEM_CALL + names.iter().map(|it| it.len()).sum::<usize>())?;
            sources.insert(call.name.clone(), self.source(&path, call, &names)?);
        }
        let reaches_supported_module = sources.values().any(Source::reaches_supported_module);
        let creates_cluster = sources.values().any(Source::creates_cluster);
        let mut folder =
            Folder { path, declarations, sources, reaches_supported_module, creates_cluster };
        folder.creates_cluster |= folder.resources_of_type(clusters::RESOURCE_TYPE).count() > 0;
        Ok(Rc::new(folder))
    }

    fn source(&mut self, folder: &Path, call: &Block, names: &[&str]) -> Result<Source> {
        let Some(address) = call.literal("source") else {
            return Ok(self.skip(call, "is skipped, because its `source` is not a string literal"));
        };
        if source::is_path(address) {
            return match folder.join(address) {
                path if path.is_dir() => self.local(&path, call, names),
                _ => {
                    Ok(self
                        .skip(call, &format!("is skipped, because there is no folder {address}")))
                }
            };
        }
        let (source, key) = (Source::remote(address), names.join("."));
        if let Some((module, submodule)) = source.submodule() {
            let what = format!(
                "calls only `{submodule}` of {module}, which cannot be imported; import a call of the \
                 whole module, and add this call's settings to the result by hand"
            );
            return Ok(self.skip(call, &what));
        }
        let installed = self.installed.module(&key, address).filter(|it| it.folder.is_dir());
        let Some(installed) = installed else { return Ok(source) };
        let tagged = source::git_ref(address).and_then(Versions::of_git_ref);
        let is_numbered =
            installed.version.is_some() || tagged.is_some_and(|it| it.oldest == it.newest);
        Ok(match source {
            Source::Supported { module, .. } if !is_numbered => {
                match self.local(&installed.folder, call, names)? {
                    copy @ Source::Supported { .. } => copy,
                    _ => Source::Supported { module, copy: None },
                }
            }
            Source::Remote(_) if self.installed.wraps_supported_module(&key, self.budget)? => {
                self.local(&installed.folder, call, names)?
            }
            _ => source,
        })
    }

    /// Notes why the module of `call` is not read. Its outputs are unknown.
    fn skip(&mut self, call: &Block, predicate: &str) -> Source {
        self.notes.push(format!("{}: `module.{}` {predicate}", call.location, call.name));
        Source::Remote("".into())
    }

    fn local(&mut self, path: &Path, call: &Block, names: &[&str]) -> Result<Source> {
        ensure!(
            names.len() <= MAX_MODULE_DEPTH,
            "{}: modules are nested more than {MAX_MODULE_DEPTH} deep, or call each other in a cycle",
            call.location
        );
        let path = fs_err::canonicalize(path)?;
        if let Some(source) = self.loaded.get(&path) {
            return Ok(source.clone());
        }
        let here = std::env::current_dir().unwrap_or_default();
        let short = Path::new(".").join(path.strip_prefix(here).unwrap_or(&path));
        let folder = self.folder(short, names)?;
        let source = match folder.as_supported_module() {
            Some(module) => Source::Supported { module, copy: Some(folder) },
            None => Source::Local(folder),
        };
        self.loaded.insert(path, source.clone());
        Ok(source)
    }
}

/// The files whose names end in `suffix`, with or without a further `.json`, in lexical order.
pub(super) fn files_in(folder: &Path, suffix: &str, budget: &Budget) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        budget.charge(SYSTEM_CALL)?;
        let path = entry?.path();
        if is_named(&path, |name| name.ends_with(suffix) && !name.starts_with('.'))
            && is_input(&path)
        {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

/// Whether `path` exists and is not a directory. A FIFO counts, so that it is refused rather than skipped.
pub(super) fn is_input(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| !it.is_dir())
}

fn is_named(path: &Path, test: impl Fn(&str) -> bool) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    test(name.strip_suffix(".json").unwrap_or(&name))
}

/// What the files of one folder declare.
#[derive(Default)]
struct Declarations {
    /// The blocks of each type, such as `resource`.
    blocks: HashMap<&'static str, Named<Block>>,
    locals: Named<Attribute>,
}

impl Declarations {
    /// Override files are read last, and their arguments replace those of the block with the same name:
    /// <https://opentofu.org/docs/language/files/override>.
    fn read(folder: &Path, budget: &Budget) -> Result<Self> {
        let is_override =
            |path: &Path| is_named(path, |it| it == "override.tf" || it.ends_with("_override.tf"));
        let mut paths = files_in(folder, ".tf", budget)?;
        paths.sort_by_key(|it| is_override(it));
        let mut declarations = Self::default();
        for path in paths {
            for block in files::blocks(&path, budget)? {
                declarations.add(block, is_override(&path))?;
            }
        }
        Ok(declarations)
    }

    fn add(&mut self, block: Block, is_override: bool) -> Result<()> {
        const KINDS: [&str; 6] = ["data", "module", "output", "provider", "resource", "variable"];
        let Some(kind) = KINDS.into_iter().find(|it| *it == block.kind) else {
            if block.kind == "locals" {
                self.locals.merge(block.attributes);
            }
            return Ok(());
        };
        let name = match block.literal("alias") {
            Some(alias) if kind == "provider" => format!("{}.{alias}", block.name),
            _ => block.name.clone(),
        };
        let blocks = self.blocks.entry(kind).or_default();
        match blocks.get_mut(&name) {
            None => blocks.insert(name, block),
            Some(original) if is_override => original.override_with(block),
            Some(original) => {
                bail!(
                    "{}: {kind} `{name}` is already declared at {}",
                    block.location,
                    original.location
                );
            }
        }
        Ok(())
    }

    fn all(&self, kind: &'static str) -> impl Iterator<Item = &Block> {
        self.blocks.get(kind).into_iter().flat_map(Named::iter)
    }
}
