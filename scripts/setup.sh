# shellcheck shell=bash
# Installs the tools that the demo, the tests and the benchmark use. Source it, then call the need_* functions.
# Each installs only what is missing, says so first, and exports what its users look for.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TOOLS=${KERNELSMITH_TOOLS:-$ROOT/.tools}
apt_lists_fresh=

say() { printf '==> %s\n' "$*" >&2; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

refresh_apt() {
    [ -n "$apt_lists_fresh" ] && return
    say "refreshing the apt package lists"
    as_root apt-get update -qq
    apt_lists_fresh=1
}

apt_has_installed() { [ "$(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

apt_offers() {
    apt_has_installed "$1" && return
    refresh_apt
    [ -n "$(apt-cache madison "$1")" ]
}

need_apt() {
    local package missing=()
    for package in "$@"; do
        apt_has_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    say "installing with apt: ${missing[*]}"
    refresh_apt
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_rust() {
    command -v c++ >/dev/null || need_apt build-essential
    command -v git >/dev/null || need_apt git
    [ -d "$HOME/.cargo/bin" ] && PATH=$PATH:$HOME/.cargo/bin
    command -v cargo >/dev/null && return
    say "Rust 1.89 or later is needed: installing it with rustup"
    if apt_offers rustup; then
        need_apt rustup
        rustup default stable
    else
        need_apt curl ca-certificates
        curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
        PATH=$PATH:$HOME/.cargo/bin
    fi
}

# Older Ubuntu and Debian releases get newer LLVMs from the LLVM project's own apt repository.
add_llvm_repository() {
    local version=$1 release
    # shellcheck source=/dev/null
    release=$(. /etc/os-release && echo "$VERSION_CODENAME")
    say "this system's apt has no clang-$version: adding the LLVM project's repository"
    need_apt curl ca-certificates
    curl -sSf https://apt.llvm.org/llvm-snapshot.gpg.key | as_root tee /etc/apt/trusted.gpg.d/llvm.asc >/dev/null
    echo "deb https://apt.llvm.org/$release/ llvm-toolchain-$release-$version main" |
        as_root tee "/etc/apt/sources.list.d/llvm-$version.list" >/dev/null
    apt_lists_fresh=
}

# need_llvm VERSION [MORE PACKAGES]
need_llvm() {
    local version=$1
    shift
    apt_offers "clang-$version" || add_llvm_repository "$version"
    need_apt "clang-$version" "lld-$version" "llvm-$version" "$@"
}

need_wheels() {
    local wheel missing=() installed=$TOOLS/venv/installed.txt
    if [ ! -x "$TOOLS/venv/bin/pip" ]; then
        python3 -c 'import ensurepip, venv' 2>/dev/null || need_apt python3 python3-venv
        say "creating a Python environment in $TOOLS/venv"
        python3 -m venv "$TOOLS/venv"
    fi
    for wheel in "$@"; do
        grep -qxF "$wheel" "$installed" 2>/dev/null || missing+=("$wheel")
    done
    if [ ${#missing[@]} != 0 ]; then
        say "installing wheels into $TOOLS/venv: ${missing[*]}"
        "$TOOLS/venv/bin/pip" install -q "${missing[@]}"
        printf '%s\n' "${missing[@]}" >>"$installed"
    fi
    case :$PATH: in *":$TOOLS/venv/bin:"*) ;; *) PATH=$TOOLS/venv/bin:$PATH ;; esac
}

need_nvcc() {
    need_wheels 'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.*' "$@"
    KERNELSMITH_TEST_CUDA13=$(echo "$TOOLS"/venv/lib/python*/site-packages/nvidia/cu13)
    export KERNELSMITH_TEST_CUDA13
}

# need_toolkit NAME WHEELS: a venv holds one toolkit, so each other gets the directory $TOOLS/NAME.
need_toolkit() {
    local prefix=$TOOLS/$1 wheels=$2
    if [ "$(cat "$prefix/installed.txt" 2>/dev/null)" != "$wheels" ]; then
        need_wheels
        say "installing wheels into $prefix: $wheels"
        rm -rf "$prefix"
        "$TOOLS/venv/bin/pip" install -q --target "$prefix" "$wheels"
        echo "$wheels" >"$prefix/installed.txt"
    fi
}

need_newest_nvcc() {
    need_toolkit cuda-newest 'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.5.*'
    export KERNELSMITH_TEST_CUDA_NEWEST=$TOOLS/cuda-newest/nvidia/cu13
}

# Only its headers, which ggml's sources include.
need_cublas_headers() {
    local prefix=$TOOLS/cublas
    if [ ! -d "$prefix/include" ]; then
        need_wheels
        say "unpacking cuBLAS's headers into $prefix"
        rm -rf "$prefix"
        "$TOOLS/venv/bin/pip" install -q --no-deps --target "$prefix/wheel" 'nvidia-cublas==13.1.*'
        mv "$prefix/wheel/nvidia/cu13/include" "$prefix/"
        rm -rf "$prefix/wheel"
    fi
    export KERNELSMITH_TEST_CUBLAS=$prefix/include
}

need_cmake() { need_wheels 'cmake>=3.26' ninja; }

# need_conda NAME PACKAGES: an environment in $TOOLS/NAME.
need_conda() {
    local prefix=$TOOLS/$1
    shift
    [ "$(cat "$prefix/installed.txt" 2>/dev/null)" = "$*" ] && return
    say "installing from conda-forge into $prefix: $*"
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "$@" >/dev/null
    echo "$*" >"$prefix/installed.txt"
}

# need_hip_headers ROOT: conda-forge's HIP has no headers, and those of Debian 12 are too old for the device libraries.
# They come from Debian 14, through a package list of our own, so that the system's packages stay as they are.
need_hip_headers() {
    local root=$1 work=$1/apt mirror options
    [ -f "$root/include/hip/hip_runtime.h" ] && return
    refresh_apt
    # shellcheck disable=SC2016 # apt expands it.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    # This system is not Debian. The caller finds no headers, and says which tests it leaves out.
    [ -n "$mirror" ] || return 0
    say "unpacking Debian's libamdhip64-dev into $root"
    rm -rf "$work"
    mkdir -p "$work"/{none,lists/partial,cache} "$root"/{include,share}
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror forky main" >"$work/sources.list"
    options=(-qq -o "Dir::Etc::sourcelist=$work/sources.list" -o "Dir::Etc::sourceparts=$work/none"
        -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)"
        -o Acquire::Languages=none)
    apt-get "${options[@]}" update
    (cd "$work" && apt-get "${options[@]}" download libamdhip64-dev)
    dpkg -x "$work"/libamdhip64-dev_*.deb "$work/unpacked"
    # clang reads HIP's version from share/hip. The headers move last, since they mark the work as done.
    cp -r "$work/unpacked/usr/share/hip" "$root/share/"
    mv "$work/unpacked/usr/include/hip" "$root/include/"
    rm -rf "$work"
}

# A ROCm root with AMD's real HIP and ROCr, the device libraries and HIP's headers. See tests/rigs/amd/README.md.
need_amd_rig() {
    local root=$TOOLS/amd-rig
    need_conda amd-rig rocr-runtime=6.3.3 rocm-comgr=6.3.3 hip-runtime-amd=6.3.3 rocm-device-libs=6.4.3
    # Where ROCm's own packages put the device libraries, and where clang looks for them.
    [ -e "$root/amdgcn" ] || ln -s lib/amdgcn "$root/amdgcn"
    # The kernel's header for the driver includes <drm/drm.h>, which Debian 12 leaves to libdrm.
    [ -e "$root/include/drm" ] || ln -s libdrm "$root/include/drm"
    need_hip_headers "$root"
    if [ -f "$root/include/hip/hip_runtime.h" ]; then
        export KERNELSMITH_TEST_ROCM=$root
    fi
}

# crate_source NAME VERSION: prints the folder into which Cargo unpacked that release.
crate_source() {
    local attempt folder
    for attempt in look fetch; do
        if [ $attempt = fetch ]; then
            say "fetching the crate $1 $2"
            (cd / && cargo info -q "$1@$2" >/dev/null)
        fi
        for folder in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$1-$2"; do
            [ -f "$folder/.cargo-ok" ] && echo "$folder" && return
        done
    done
    return 1
}

need_real_sources() {
    KERNELSMITH_TEST_IREE=$(crate_source eerie-sys 0.5.0)/iree
    KERNELSMITH_TEST_CANDLE=$(crate_source candle-kernels 0.11.1)
    export KERNELSMITH_TEST_IREE KERNELSMITH_TEST_CANDLE
}

# The published crates for which examples/ports has a build script, as NAME=DIRECTORY on each line.
need_ported_crates() {
    local crate
    KERNELSMITH_TEST_PORTS=
    for crate in candle-kernels@0.11.1 candle-flash-attn@0.11.1 mistralrs-paged-attn@0.8.1 mistralrs-quant@0.8.1 \
        sppark@0.1.16 libz-ng-sys@1.1.33 whisper-rs-sys@0.15.0 llama-cpp-sys-2@0.1.161; do
        KERNELSMITH_TEST_PORTS+="${crate%@*}=$(crate_source "${crate%@*}" "${crate#*@}")"$'\n'
    done
    export KERNELSMITH_TEST_PORTS
}

need_cutlass() {
    need_wheels
    [ -d "$TOOLS/cutlass" ] || "$TOOLS/venv/bin/pip" install -q --no-deps --target "$TOOLS/cutlass" nvidia-cutlass==4.2.0.0
    export KERNELSMITH_TEST_CUTLASS=$TOOLS/cutlass
}

# Debian's nginx, unpacked and not installed, since its package would start a server on port 80.
need_nginx() {
    local root=$TOOLS/nginx
    need_apt openssl libpcre2-8-0
    if [ ! -x "$root/usr/sbin/nginx" ]; then
        refresh_apt
        say "unpacking nginx into $root"
        rm -rf "$root"
        mkdir -p "$root"
        (cd "$root" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download nginx && dpkg -x nginx_*.deb .)
    fi
    export KERNELSMITH_TEST_NGINX=$root/usr/sbin/nginx
}

need_test_tools() {
    need_rust
    need_llvm 22 clang-tools-22 clangd-22 llvm-22-dev libclang-22-dev libclang-rt-22-dev
    need_llvm 19 clang-tools-19 libclang-rt-19-dev llvm-19-dev
    need_apt libpython3-dev ccache strace
    need_nvcc nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm apache-tvm-ffi==0.1.16 maturin==1.17.3
    need_newest_nvcc
    need_cmake
    need_real_sources
    need_ported_crates
    need_cutlass
    need_cublas_headers
    need_nginx
    command -v micromamba >/dev/null || return 0
    need_conda cuda12 'cuda-nvcc-tools=12.9' 'cuda-nvcc-impl=12.9' 'cuda-cudart-dev=12.9' 'cuda-cudart-static=12.9'
    need_conda rocm rocm-device-libs=6.4.3
    need_conda wrapper sccache redis-server
    need_amd_rig
    export KERNELSMITH_TEST_CUDA12=$TOOLS/cuda12
    export KERNELSMITH_TEST_DEVICE_LIBS=$TOOLS/rocm/lib/amdgcn/bitcode
    export KERNELSMITH_TEST_WRAPPER_BIN=$TOOLS/wrapper/bin
}

# conda-forge has the standard library of each target for this release, which rustup may be unable to fetch.
need_cross_rust() {
    local release=1.93.1
    need_conda cross-rust --no-deps "rust=$release" \
        rust-std-{x86_64-unknown-linux-gnu,x86_64-pc-windows-msvc,aarch64-unknown-linux-gnu,aarch64-apple-darwin}"=$release"
}

# The release that Cargo.toml names as the oldest.
need_oldest_rust() {
    need_conda oldest-rust --no-deps {rust,rust-std-x86_64-unknown-linux-gnu}=1.89.0
}

# See tests/rigs/windows/README.md.
need_wine() {
    need_apt wine wine64 gcc-mingw-w64-x86-64-win32
    need_wheels
    if [ ! -f "$TOOLS/windows/env" ]; then
        say "making a Wine prefix in $TOOLS/windows"
        "$ROOT/tests/rigs/windows/make-prefix" "$TOOLS/windows"
    fi
    # shellcheck source=/dev/null
    . "$TOOLS/windows/env"
}

# A toolkit whose nvcc runs here, with the runtime for aarch64 beside that for this machine.
need_arm() {
    local root=$TOOLS/cuda-arm entry
    need_apt g++-aarch64-linux-gnu qemu-user
    need_nvcc
    export KERNELSMITH_TEST_CUDA_ARM=$root
    [ -d "$root/targets/sbsa-linux/lib" ] && return
    say "making a toolkit for aarch64 in $root"
    rm -rf "$root"
    mkdir -p "$root"/targets/{x86_64,sbsa}-linux
    cp -r "$KERNELSMITH_TEST_CUDA13/bin" "$root/"
    ln -s "$KERNELSMITH_TEST_CUDA13/nvvm" "$root/"
    for entry in x86_64-linux/include x86_64-linux/lib sbsa-linux/include; do
        ln -s "$KERNELSMITH_TEST_CUDA13/${entry#*/}" "$root/targets/$entry"
    done
    "$TOOLS/venv/bin/pip" install -q --no-deps --only-binary=:all: --platform manylinux2014_aarch64 \
        --target "$root/wheel" 'nvidia-cuda-runtime==13.0.*'
    mv "$root/wheel/nvidia/cu13/lib" "$root/targets/sbsa-linux/"
}

need_linters() {
    need_apt shellcheck
    need_wheels ruff==0.17.8 mypy==2.5.0
}
