//! The names that CUDA and HIP share, as headers of macros.

/// Our headers define these themselves.
const REPLACED: &str = "warpSize __ldg __ldca __ldcg __ldcs __ldcv __ldlu __stcg __stcs __stwb __stwt __trap \
    threadIdx blockIdx __syncthreads_and __syncthreads_or __syncthreads_count __nanosleep \
    atomicAdd atomicSub atomicExch atomicMin atomicMax \
    __popc __popcll __clz __clzll __ffs __ffsll __brev __brevll __mulhi __umulhi __mul64hi __umul64hi __mul24 __umul24 \
    __hadd __rhadd __uhadd __urhadd __sad __usad __byte_perm \
    __funnelshift_l __funnelshift_lc __funnelshift_r __funnelshift_rc \
    __syncwarp __activemask __ballot_sync __any_sync __all_sync __uni_sync __match_any_sync __match_all_sync \
    __shfl_sync __shfl_up_sync __shfl_down_sync __shfl_xor_sync __reduce_add_sync __reduce_min_sync \
    __reduce_max_sync __reduce_and_sync __reduce_or_sync __reduce_xor_sync";

/// HIP's would compute something else, and we have none, so a call is an error. The first span a whole wave, and the
/// last round to the nearest.
const WITHHELD: &str = "__ballot __any __all __shfl __shfl_up __shfl_down __shfl_xor __match_any __match_all \
    __lanemask_eq __lanemask_gt __lanemask_lt __fns \
    __ll2double_rd __ll2double_ru __ll2double_rz __ull2double_rd __ull2double_ru __ull2double_rz";

const VECTOR_ITEMS: &str =
    "char uchar short ushort int uint long ulong longlong ulonglong float double";

/// What follows `cuda` and `hip` in the names that mean the same in both runtimes.
const SAME_CALLS: &str = "Success ErrorInvalidValue ErrorMemoryAllocation ErrorInitializationError ErrorNoDevice \
    ErrorInvalidDevice ErrorInvalidConfiguration ErrorInvalidDeviceFunction ErrorIllegalAddress ErrorLaunchFailure \
    ErrorLaunchOutOfResources ErrorNotReady ErrorNotSupported ErrorPeerAccessAlreadyEnabled ErrorUnknown \
    GetLastError PeekAtLastError GetErrorName GetErrorString \
    GetDevice SetDevice GetDeviceCount DeviceSynchronize DeviceReset DeviceCanAccessPeer DeviceEnablePeerAccess \
    Malloc MallocAsync MallocManaged MallocPitch Free FreeAsync MemGetInfo \
    HostRegister HostRegisterDefault HostRegisterPortable HostUnregister HostGetDevicePointer \
    Memcpy MemcpyAsync Memcpy2D Memcpy2DAsync MemcpyPeer MemcpyPeerAsync Memset MemsetAsync \
    MemcpyToSymbol MemcpyToSymbolAsync MemcpyFromSymbol MemcpyFromSymbolAsync GetSymbolAddress GetSymbolSize \
    MemcpyDefault MemcpyHostToHost MemcpyHostToDevice MemcpyDeviceToHost MemcpyDeviceToDevice \
    MemcpyKind DeviceGetStreamPriorityRange StreamCreateWithPriority \
    StreamCreate StreamCreateWithFlags StreamDestroy StreamSynchronize StreamQuery StreamWaitEvent \
    StreamDefault StreamNonBlocking StreamPerThread LaunchHostFunc \
    EventCreate EventCreateWithFlags EventDestroy EventRecord EventSynchronize EventQuery EventElapsedTime \
    EventDefault EventBlockingSync EventDisableTiming \
    FuncAttributeMaxDynamicSharedMemorySize FuncAttributePreferredSharedMemoryCarveout \
    OccupancyMaxActiveBlocksPerMultiprocessor OccupancyMaxPotentialBlockSize";

/// The names that HIP's headers must declare under another.
fn hidden() -> Vec<String> {
    let mut names = Vec::new();
    for list in [REPLACED, WITHHELD] {
        names.extend(list.split_whitespace().map(String::from));
    }
    for item in VECTOR_ITEMS.split_whitespace() {
        for count in 1..=4 {
            names.push(format!("{item}{count}"));
            names.push(format!("make_{item}{count}"));
        }
    }
    for mode in ["rn", "rz", "ru", "rd"] {
        names.push(format!("__double2float_{mode}"));
        for integer in ["int", "uint", "ll", "ull"] {
            names.push(format!("__float2{integer}_{mode}"));
            names.push(format!("__double2{integer}_{mode}"));
            names.push(format!("__{integer}2float_{mode}"));
        }
    }
    names
}

pub(super) fn hide() -> String {
    let mut text = String::new();
    for name in hidden() {
        text += &format!("#define {name} kernelsmith_hidden_{name}\n");
    }
    text
}

pub(super) fn unhide() -> String {
    let mut text = String::new();
    for name in hidden() {
        text += &format!("#undef {name}\n");
    }
    text
}

pub(super) fn same_calls() -> String {
    let mut text = String::new();
    for name in SAME_CALLS.split_whitespace() {
        text += &format!("#define cuda{name} hip{name}\n");
    }
    text
}
