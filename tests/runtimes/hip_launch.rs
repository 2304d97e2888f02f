//! `examples/hip-launch`, with and without HIP and a GPU.

use std::path::Path;

use crate::support::amd_rig::{Gpu, rocm_root};
use crate::support::*;

#[test]
#[ignore = "needs LLVM 22 and ROCm"]
fn rocm_gets_the_arguments_that_the_example_packed() {
    let project = Project::new();
    let program = project.make_example("hip-launch").build_program();
    for (device, arch) in [
        ("gfx942:sramecc+:xnack-", "gfx942"),
        ("gfx1100", "gfx1100"),
        ("gfx1201", "gfx1201"),
    ] {
        let gpu = Gpu::new(device);
        // The rig runs no instruction, so y stays as it was uploaded, and the example has to notice.
        let text = fails(&mut gpu.command(&program));
        assert_has(
            &text,
            &[&format!("loaded the code for {arch}"), "wrong: y[0] is 1\""],
        );

        let call = text
            .lines()
            .find_map(|line| line.strip_prefix("launched saxpy(10000, 2, 0x"))
            .unwrap();
        let (x, y) = call.trim_end_matches(')').split_once(", 0x").unwrap();
        let [x, y] = [x, y].map(|address| u64::from_str_radix(address, 16).unwrap().to_le_bytes());
        assert_ne!(x, y);
        let [launch, shift] = &gpu.take_dispatches()[..] else {
            panic!("there were not exactly two launches on {device}")
        };
        assert_eq!(
            (launch.kernel.as_str(), launch.grid, launch.block),
            ("saxpy", [40, 1, 1], [256, 1, 1])
        );
        assert_eq!(shift.kernel, "_Z5shiftIfLi256EEv5ShiftPT_");
        assert_eq!(
            shift.kernargs[..16],
            [&10_000_i32.to_le_bytes()[..], &0.5_f32.to_le_bytes(), &y].concat()
        );
        let (own, hidden) = launch.kernargs.split_at(24);
        assert_eq!(
            own,
            [&10_000_i32.to_le_bytes()[..], &2_f32.to_le_bytes(), &x, &y].concat()
        );
        // HIP fills in the hidden arguments: the block's width follows the grid.
        assert_eq!(
            (&hidden[..4], &hidden[12..14]),
            (&40_u32.to_le_bytes()[..], &256_u16.to_le_bytes()[..])
        );
    }

    let gpu = Gpu::new("gfx1101");
    assert_has(
        succeeds(&mut gpu.command(&program)),
        &["gfx11-generic needs ROCm 6.4 or later, and this is ROCm 6.3"],
    );
    assert_eq!(gpu.take_dispatches(), []);

    let hip_without_gpu = succeeds(gpu.command(&program).env("ROCR_VISIBLE_DEVICES", ""));
    assert_has(
        hip_without_gpu,
        &["nothing was launched: no GPU can be used: hipGetDevice failed"],
    );
    let mut without_driver = project.command(&program);
    without_driver
        .env("LD_LIBRARY_PATH", rocm_root().join("lib"))
        .env("ROCR_VISIBLE_DEVICES", "");
    assert_has(
        succeeds(&mut without_driver),
        &["nothing was launched: no GPU can be used: hipGetDevice failed"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_example_launches_or_says_that_there_is_no_gpu() {
    let mut project = Project::new();
    let has_gpu = Path::new("/dev/kfd").exists();
    if !has_gpu {
        project.env("KERNELSMITH_AMDGPU_ARCH_LIST", "gfx1100");
    }
    let text = succeeds(&mut project.make_example("hip-launch").cargo("run -q"));
    assert_has(
        text,
        &[
            "embedded for",
            if has_gpu {
                "gave the right result"
            } else {
                "nothing was launched: no GPU can be used"
            },
        ],
    );
}
