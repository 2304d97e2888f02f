//! The entries of `.debug_info` that tell of types and functions, as a tree.

use std::collections::HashMap;

use gimli::{AttributeValue, DwAte, DwTag, EndianSlice, LittleEndian, Operation};

use crate::launchers::types::MAX_DEPTH;
use crate::product::{cpp_names, symbols};
use crate::{Error, Result};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// An entry's offset in the section.
pub(super) type Id = usize;

/// These make up most of the debug info of a function's body, and say nothing that we need.
const SKIPPED: [DwTag; 4] = [
    gimli::DW_TAG_lexical_block,
    gimli::DW_TAG_inlined_subroutine,
    gimli::DW_TAG_label,
    gimli::DW_TAG_imported_declaration,
];

const NAMED_TYPES: [DwTag; 5] = [
    gimli::DW_TAG_enumeration_type,
    gimli::DW_TAG_structure_type,
    gimli::DW_TAG_class_type,
    gimli::DW_TAG_union_type,
    gimli::DW_TAG_typedef,
];

const C_DIALECTS: [gimli::DwLang; 5] = [
    gimli::DW_LANG_C,
    gimli::DW_LANG_C89,
    gimli::DW_LANG_C99,
    gimli::DW_LANG_C11,
    gimli::DW_LANG_C17,
];

/// The sections of DWARF 2 to 4, with their relocations applied.
#[derive(Debug, Default)]
pub(crate) struct Sections {
    pub info: Vec<u8>,
    pub abbreviations: Vec<u8>,
    pub strings: Vec<u8>,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub id: Id,
    pub tag: DwTag,
    pub parent: Option<Id>,
    pub children: Vec<Id>,
    pub name: String,
    pub symbol: String,
    /// Its type, or the type that it is made from. `None` is `void`.
    pub kind: Option<Id>,
    /// The declaration that this entry completes.
    pub origin: Option<Id>,
    pub size: Option<u32>,
    /// Only one that the source states.
    pub align: Option<u32>,
    /// Of a member.
    pub offset: Option<u32>,
    /// Of an array's dimension.
    pub count: Option<u32>,
    /// Of an enumerator. Only as many bits count as its enum has.
    pub value: Option<i128>,
    pub encoding: Option<DwAte>,
    pub address_class: Option<u64>,
    pub is_declaration: bool,
    pub is_external: bool,
    pub is_bit_field: bool,
    pub is_vector: bool,
    /// Of a function in C. All in C++ have a prototype, and do not say so.
    pub is_prototyped: bool,
    /// Of a function with an attribute such as `ms_abi`. Only clang tells that.
    pub has_other_convention: bool,
    /// Of a compile unit.
    pub is_c: bool,
}

impl Entry {
    /// Whether it is a struct, a class or a union.
    pub fn is_record(&self) -> bool {
        matches!(
            self.tag,
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type
        )
    }
}

/// A type without the typedefs and qualifiers around it.
pub(super) struct Peeled<'a> {
    /// `None` is `void`.
    pub entry: Option<&'a Entry>,
    pub is_const: bool,
    /// From the outside in.
    pub typedefs: Vec<&'a Entry>,
}

pub(super) struct Function<'a> {
    pub params: Vec<&'a Entry>,
    /// Whether another file can have a different one of its name.
    pub is_local: bool,
}

pub(super) struct Entries(HashMap<Id, Entry>);

impl Entries {
    pub fn read(sections: &Sections) -> Result<Self> {
        read_units(sections)
            .map(Self)
            .map_err(|error| Error::object(format!("its debug info is damaged: {error}")))
    }

    pub fn get(&self, id: Option<Id>) -> Option<&Entry> {
        self.0.get(&id?)
    }

    pub fn with_tag(&self, tag: DwTag) -> impl Iterator<Item = &Entry> {
        self.0.values().filter(move |entry| entry.tag == tag)
    }

    pub fn children<'a>(&'a self, parent: &'a Entry) -> impl Iterator<Item = &'a Entry> {
        parent.children.iter().filter_map(|id| self.0.get(id))
    }

    /// Each function that has code, by its stable symbol.
    pub fn functions(&self) -> HashMap<String, Function<'_>> {
        let mut functions = HashMap::new();
        for function in self.with_tag(gimli::DW_TAG_subprogram) {
            let Some(symbol) = self
                .symbol_of(function)
                .filter(|_| !function.is_declaration)
            else {
                continue;
            };
            let declaration = self.declaration_of(function);
            let found = Function {
                params: self.parameters(function),
                is_local: !declaration.is_external
                    || is_mangled_as_local(symbol, &declaration.name),
            };
            functions.insert(symbols::stable(symbol), found);
        }
        functions
    }

    /// The entry with a function's name, scope and result. A definition may leave those to an earlier one.
    pub fn declaration_of<'a>(&'a self, function: &'a Entry) -> &'a Entry {
        self.get(function.origin).unwrap_or(function)
    }

    /// `None` for a copy of an inlined function, which repeats another entry.
    pub fn symbol_of<'a>(&'a self, function: &'a Entry) -> Option<&'a str> {
        let declaration = self.declaration_of(function);
        if function.origin.is_some() && !declaration.is_declaration {
            return None;
        }
        let names = [&function.symbol, &declaration.symbol, &declaration.name];
        names
            .into_iter()
            .map(String::as_str)
            .find(|name| !name.is_empty())
    }

    pub fn parameters<'a>(&'a self, function: &'a Entry) -> Vec<&'a Entry> {
        let children = self.children(function);
        children
            .filter(|child| child.tag == gimli::DW_TAG_formal_parameter)
            .collect()
    }

    /// `None` is `void`.
    pub fn result_of(&self, function: &Entry) -> Option<Id> {
        function.kind.or(self.declaration_of(function).kind)
    }

    pub fn is_variadic(&self, function: &Entry) -> bool {
        let mut children = self.children(function);
        children.any(|child| child.tag == gimli::DW_TAG_unspecified_parameters)
    }

    /// As `int f()` and `int f(a) float a;` in C, whose callers do not know the parameters.
    pub fn lacks_prototype(&self, function: &Entry) -> bool {
        let mut outermost = function;
        while let Some(parent) = self.get(outermost.parent) {
            outermost = parent;
        }
        outermost.is_c && !self.declaration_of(function).is_prototyped
    }

    pub fn peel(&self, id: Option<Id>) -> Peeled<'_> {
        let mut peeled = Peeled {
            entry: self.get(id),
            is_const: false,
            typedefs: Vec::new(),
        };
        // Damaged entries could form a circle.
        for _ in 0..8 * MAX_DEPTH {
            let Some(entry) = peeled.entry else { break };
            match entry.tag {
                gimli::DW_TAG_const_type => peeled.is_const = true,
                gimli::DW_TAG_typedef => peeled.typedefs.push(entry),
                gimli::DW_TAG_volatile_type | gimli::DW_TAG_restrict_type => {}
                // Where others name no type, nvcc has an entry that is made from none.
                _ if entry.name == "void" => {}
                _ => break,
            }
            peeled.entry = self.get(entry.kind);
        }
        peeled
    }

    /// What a pointer points to.
    pub fn target_of(&self, pointer: Option<Id>) -> Option<&Entry> {
        self.peel(self.peel(pointer).entry?.kind).entry
    }

    /// The name with its namespaces and classes before it.
    pub fn qualified_name(&self, entry: &Entry) -> String {
        let mut name = entry.name.clone();
        let mut scope = self.get(entry.parent);
        while let Some(outer) = scope {
            if outer.tag != gimli::DW_TAG_compile_unit && !outer.name.is_empty() {
                name = format!("{}::{name}", outer.name);
            }
            scope = self.get(outer.parent);
        }
        name
    }
}

/// clang calls every kernel external, since the runtime must find it. Its symbol still tells.
fn is_mangled_as_local(symbol: &str, name: &str) -> bool {
    let name = name.split('<').next().unwrap_or(name);
    symbol.contains("_GLOBAL__N_") || symbol.contains(&format!("L{}{name}", name.len()))
}

fn read_units(sections: &Sections) -> gimli::Result<HashMap<Id, Entry>> {
    let strings = gimli::DebugStr::new(&sections.strings, LittleEndian);
    let all_abbreviations = gimli::DebugAbbrev::new(&sections.abbreviations, LittleEndian);
    let mut entries = HashMap::<Id, Entry>::new();
    let mut units = gimli::DebugInfo::new(&sections.info, LittleEndian).units();
    while let Some(unit) = units.next()? {
        let abbreviations = unit.abbreviations(&all_abbreviations)?;
        let mut raw = unit.entries_raw(&abbreviations, None)?;
        // The entries that enclose the next one. `None` stands for one that was skipped.
        let mut enclosing: Vec<Option<Id>> = Vec::new();
        while !raw.is_empty() {
            let id = unit.offset().0 + raw.next_offset().0;
            let Some(abbreviation) = raw.read_abbreviation()? else {
                enclosing.pop();
                continue;
            };
            let parent = enclosing.last().copied().flatten();
            let is_skipped = SKIPPED.contains(&abbreviation.tag());
            if is_skipped {
                raw.skip_attributes(abbreviation.attributes())?;
            } else {
                let mut entry = Entry::new(id, abbreviation.tag(), parent);
                for specification in abbreviation.attributes() {
                    entry.set(&raw.read_attribute(*specification)?, &unit, &strings);
                }
                entry.demangle_name();
                entries.insert(id, entry);
                if let Some(parent) = parent.and_then(|parent| entries.get_mut(&parent)) {
                    parent.children.push(id);
                }
            }
            if abbreviation.has_children() {
                enclosing.push(if is_skipped { None } else { Some(id) });
            }
        }
    }
    Ok(entries)
}

impl Entry {
    fn new(id: Id, tag: DwTag, parent: Option<Id>) -> Self {
        Self {
            id,
            tag,
            parent,
            children: Vec::new(),
            name: String::new(),
            symbol: String::new(),
            kind: None,
            origin: None,
            size: None,
            align: None,
            offset: None,
            count: None,
            value: None,
            encoding: None,
            address_class: None,
            is_declaration: false,
            is_external: false,
            is_bit_field: false,
            is_vector: false,
            is_prototyped: false,
            has_other_convention: false,
            is_c: false,
        }
    }

    /// nvcc 12 gives a type in a namespace its mangled name.
    fn demangle_name(&mut self) {
        if NAMED_TYPES.contains(&self.tag)
            && let Some(name) = self.name.strip_prefix("_Z").and_then(cpp_names::type_name)
        {
            self.name = name;
        }
    }

    fn set<'a>(
        &mut self,
        attribute: &gimli::Attribute<Bytes<'a>>,
        unit: &gimli::UnitHeader<Bytes<'a>>,
        strings: &gimli::DebugStr<Bytes<'a>>,
    ) {
        let text = || match attribute.string_value(strings) {
            Some(text) => text.to_string_lossy().into_owned(),
            None => String::new(),
        };
        let number = || u32::try_from(attribute.udata_value()?).ok();
        let reference = || match attribute.raw_value() {
            AttributeValue::UnitRef(offset) => offset.0.checked_add(unit.offset().0),
            AttributeValue::DebugInfoRef(offset) => Some(offset.0),
            _ => None,
        };
        match attribute.name() {
            gimli::DW_AT_name => self.name = text(),
            gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => self.symbol = text(),
            gimli::DW_AT_type => self.kind = reference(),
            gimli::DW_AT_specification | gimli::DW_AT_abstract_origin => self.origin = reference(),
            gimli::DW_AT_byte_size => self.size = number(),
            gimli::DW_AT_alignment => self.align = number(),
            gimli::DW_AT_count => self.count = number(),
            gimli::DW_AT_upper_bound => self.count = number().and_then(|last| last.checked_add(1)),
            gimli::DW_AT_data_member_location => {
                self.offset = number().or_else(|| constant_offset(attribute, unit));
            }
            gimli::DW_AT_const_value => {
                let signed = || attribute.sdata_value().map(i128::from);
                self.value = attribute.udata_value().map(i128::from).or_else(signed);
            }
            gimli::DW_AT_encoding => self.encoding = attribute.u8_value().map(DwAte),
            gimli::DW_AT_address_class => self.address_class = attribute.udata_value(),
            gimli::DW_AT_declaration => self.is_declaration = true,
            gimli::DW_AT_external => self.is_external = true,
            gimli::DW_AT_bit_size => self.is_bit_field = true,
            gimli::DW_AT_GNU_vector => self.is_vector = true,
            gimli::DW_AT_prototyped => self.is_prototyped = true,
            gimli::DW_AT_calling_convention => {
                self.has_other_convention = attribute.u8_value() >= Some(gimli::DW_CC_lo_user.0);
            }
            gimli::DW_AT_language => {
                self.is_c = matches!(attribute.value(), AttributeValue::Language(own) if C_DIALECTS.contains(&own));
            }
            _ => {}
        }
    }
}

/// DWARF 2 gives a member's offset as a program of one addition.
fn constant_offset<'a>(
    attribute: &gimli::Attribute<Bytes<'a>>,
    unit: &gimli::UnitHeader<Bytes<'a>>,
) -> Option<u32> {
    let mut operations = attribute.exprloc_value()?.operations(unit.encoding());
    match (operations.next().ok()?, operations.next().ok()?) {
        (Some(Operation::PlusConstant { value }), None) => u32::try_from(value).ok(),
        _ => None,
    }
}
