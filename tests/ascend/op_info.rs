//! Reading an op-info ini, and naming its variants.

use std::fs;

use kernelsmith::ascend::{OpInfo, Variant};
use kernelsmith::{ErrorKind, Result};
use serde_json::{Value, json};

use crate::stand_in::{FLOAT16, FLOAT32, INI};
use crate::support::damage::mutator::mutated;
use crate::support::{assert_has, fixture};

fn variants(text: impl AsRef<[u8]>, op_type: &str) -> Result<Vec<Variant>> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("op.ini"), text).unwrap();
    OpInfo::read(folder.path().join("op.ini"), op_type).map(|op| op.variants())
}

fn clean() -> String {
    fs::read_to_string(fixture("ascend/add").join(INI)).unwrap()
}

fn names(variants: &[Variant]) -> Vec<&str> {
    variants.iter().map(Variant::bin_name).collect()
}

/// Each port is `KEY NAME PARAM_TYPE DTYPES FORMATS`.
pub fn ini(op_type: &str, ports: &[&str], more: &str) -> String {
    let port = |port: &&str| {
        let (key, rest) = port.split_once(' ').unwrap();
        let fields = ["name", "paramType", "dtype", "format"]
            .into_iter()
            .zip(rest.split(' '));
        fields
            .map(|(field, value)| format!("{key}.{field}={value}\n"))
            .collect::<String>()
    };
    format!(
        "[{op_type}]\n{}{more}",
        ports.iter().map(port).collect::<String>()
    )
}

/// The hashes are those that CANN's scripts give.
#[test]
fn names_are_canns() {
    assert_eq!(
        names(&variants(clean(), "AddCustom").unwrap()),
        [FLOAT16, FLOAT32]
    );

    let ports = [
        "input0 xs dynamic float16,float16,bfloat16,float16 ND,ND,ND,FRACTAL_NZ",
        "input1 bias optional float16,float32,float32,float16 ND,ND,ND,ND",
        "input2 axis required int32,int32,int64,int32 ND,ND,ND,ND",
        "output0 y required float16,float16,bfloat16,float16 ND,ND,ND,FRACTAL_NZ",
        "output1 mask optional uint8,uint8,uint8,uint8 ND,ND,ND,ND",
    ];
    let attrs = "count,scale,mode,keep,dims,weights,flags,pads";
    let types = attrs
        .split(',')
        .zip("int float str bool listInt listFloat listBool listListInt".split(' '));
    let more: String = types
        .map(|(name, kind)| format!("attr_{name}.type={kind}\n"))
        .collect();
    let mixed = variants(
        ini("ScaleConcatV2", &ports, &format!("{more}attr.list={attrs}")),
        "ScaleConcatV2",
    )
    .unwrap();
    let hashes = [
        "2ea72aeed2e8d7730e3a1077c4e2f092",
        "5c06bc793529efc653d12e57312d7952",
        "a2caf5a66deaab6220c717cf35739bbf",
    ];
    assert_eq!(
        names(&mixed),
        hashes.map(|hash| format!("ScaleConcatV2_{hash}"))
    );
    assert_has(
        mixed[0].param_json(),
        &[&format!("\"bin_filename\": \"{}\",\n", mixed[0].bin_name())],
    );
}

#[test]
fn for_bin_columns_merge_into_their_target() {
    let ports = [
        "input0 x required int16,float16,bfloat16,int32 ND,ND,ND,ND",
        "output0 y required bool,bool,bool,bool ND,ND,ND,ND",
    ];
    let inputs = |for_bin: &str| -> Vec<Value> {
        let found = variants(
            ini("Op", &ports, &format!("input0.for_bin_dtype={for_bin}")),
            "Op",
        )
        .unwrap();
        let first_input = |variant: &Variant| {
            serde_json::from_str::<Value>(variant.param_json()).unwrap()["op_list"][0]["inputs"][0]
                .take()
        };
        found
            .iter()
            .map(first_input)
            .map(|input| {
                json!([
                    input["dtype"],
                    input["dtypeForBinQuery"],
                    input["formatForBinQuery"]
                ])
            })
            .collect()
    };
    let merged = json!([
        "float16",
        ["int16", "float16", "bfloat16"],
        ["ND", "ND", "ND"]
    ]);
    assert_eq!(
        inputs("float16,float16,float16,int32"),
        [merged, json!(["int32", null, null])]
    );
    assert_eq!(
        inputs("int8,int8,int8,int8").len(),
        4,
        "a target that is no column merges nothing"
    );
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = clean();
    let utf16: Vec<u8> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let (head, body) = clean.split_once('\n').unwrap();
    let texts = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean
            .replace('=', " = ")
            .replace(',', " , ")
            .replace('\n', " \t\n\n  "),
        format!("# a title\n{}", clean.replace('\n', "  # why\n; a note\n")),
        clean
            .replace("float", "FLOAT")
            .replace("ND", "nd")
            .replace("paramType=r", "PARAMTYPE=R")
            .replace("input", "Input"),
        clean.replace("=x", "=\"x\"").replace("ND,ND", "ND,ND,"),
        format!(
            "[Other]\nnot ours\n{head}\n{}\n[Last]\ninput0.dtype=what",
            body.lines().rev().collect::<Vec<_>>().join("\n")
        ),
    ];
    let expected = variants(&clean, "AddCustom").unwrap();
    for text in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(
            variants(&text, "AddCustom").unwrap(),
            expected,
            "{}",
            String::from_utf8_lossy(&text)
        );
    }
}

#[test]
fn a_wrong_file_is_refused_with_its_line_and_the_cause() {
    let cases = [
        (
            "input1.dtype=float16,float32",
            "input1.dtype=float16",
            "op.ini:7: `input1.dtype` has 1 items, but `input0.dtype` has 2",
        ),
        (
            "output0.format=ND,ND",
            "output0.format=ND,ND,ND",
            "op.ini:12: `output0.format` has 3 items",
        ),
        (
            "input0.dtype=float16",
            "input0.dtype=flaot16",
            "op.ini:3: `flaot16` is not a dtype\n\n  help: the nearest are float16",
        ),
        (
            "input0.paramType=required",
            "input0.paramType=needed",
            "op.ini:5: `needed` is not `required`",
        ),
        ("input1.name=y\n", "", "op.ini:6: there is no `input1.name`"),
        (
            "input1",
            "input2",
            "op.ini:6: there is `input2` but no `input1`",
        ),
        (
            "input1.name=y",
            "input1.name: y",
            "op.ini:6: this line is not `key=value`",
        ),
        (
            "input1.name=y",
            "input0.name=y",
            "op.ini:6: `input0.name` has another value on line 2",
        ),
        (
            "opFile.value=add_custom",
            "opFile.value=../add",
            "op.ini:15: `opFile.value` is `../add`",
        ),
        (
            "dynamicShapeSupport.flag=true",
            "attr.list=lambda",
            "op.ini:14: an attribute cannot be named `lambda`",
        ),
        (
            "dynamicShapeSupport.flag=true",
            "attr.list=n\nattr_n.type=long",
            "op.ini:15: `long` is not an attribute type",
        ),
        (
            "dynamicShapeSupport.flag=true",
            "input0.initValue=0",
            "op.ini:14: only an output",
        ),
        (
            "dynamicShapeSupport.flag=true",
            "[AddCustom]",
            "op.ini:14: `[AddCustom]` is already on line 1",
        ),
        (
            "[AddCustom]",
            "[AddCustum]",
            "op.ini has no operator `AddCustom`\n\n  help: the nearest are AddCustum",
        ),
    ];
    for (from, to, expected) in cases {
        let error = variants(clean().replace(from, to), "AddCustom").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_has(error, &[expected]);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_has(
        variants(vec![b'#'; (8 << 20) + 1], "Op").unwrap_err(),
        &["the limit is 8388608"],
    );
    let wide = clean().replace("float16,float32", &["int8"; 40_000].join(","));
    assert_has(
        variants(wide, "AddCustom").unwrap_err(),
        &["op.ini:1: 40000 columns", "limit of 100000"],
    );
}

#[test]
fn a_damaged_file_gives_an_error_or_valid_json() {
    let mut random = fastrand::Rng::with_seed(5);
    let clean = clean() + "input0.for_bin_dtype=float16,float16\nattr.list=n\nattr_n.type=int\n";
    let mut read = 0;
    for _ in 0..1000 {
        let bytes = mutated(clean.as_bytes(), &mut random);
        for variant in variants(bytes, "AddCustom").into_iter().flatten() {
            let json: Value = serde_json::from_str(variant.param_json()).unwrap();
            assert_eq!(json["op_list"][0]["bin_filename"], variant.bin_name());
            read += 1;
        }
    }
    assert!(read > 0);
}
