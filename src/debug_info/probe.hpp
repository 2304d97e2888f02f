// What the questions of probe.rs use. The source's macros are still defined here, so each name has a prefix.
#line 3 "kernelsmith_probe"
#ifdef __NVCC__
// Private members and bases have layouts too.
#pragma nv_diag_suppress 265, 269, 410
#define KERNELSMITH_ANYWHERE
#else
// clang asks where a function can run even if nothing calls it.
#define KERNELSMITH_ANYWHERE __host__ __device__
#endif

// The type of a function's parameter, by its number, and of its result.
template <int kernelsmith_N, class kernelsmith_First, class... kernelsmith_Rest>
struct kernelsmith_nth : kernelsmith_nth<kernelsmith_N - 1, kernelsmith_Rest...> {};
template <class kernelsmith_First, class... kernelsmith_Rest>
struct kernelsmith_nth<0, kernelsmith_First, kernelsmith_Rest...> {
    typedef kernelsmith_First kernelsmith_type;
};
template <int kernelsmith_N, class kernelsmith_Result, class... kernelsmith_All>
KERNELSMITH_ANYWHERE typename kernelsmith_nth<kernelsmith_N, kernelsmith_All...>::kernelsmith_type &
kernelsmith_parameter(kernelsmith_Result (*)(kernelsmith_All...));
template <class kernelsmith_Result, class... kernelsmith_All>
KERNELSMITH_ANYWHERE kernelsmith_Result &kernelsmith_result(kernelsmith_Result (*)(kernelsmith_All...));

// An enum's integer. A plain enum counts as the `int` that it is promoted to, if that has its size.
template <class kernelsmith_T, bool = __is_enum(kernelsmith_T)>
struct kernelsmith_integer {
    typedef void kernelsmith_type;
};
template <class kernelsmith_T>
struct kernelsmith_integer<kernelsmith_T, true> {
    template <class kernelsmith_E>
    static KERNELSMITH_ANYWHERE auto kernelsmith_pick(char (*)[sizeof(+kernelsmith_E()) == sizeof(kernelsmith_E) ? 1 : -1])
        -> decltype(+kernelsmith_E());
    template <class kernelsmith_E>
    static KERNELSMITH_ANYWHERE __underlying_type(kernelsmith_T) kernelsmith_pick(...);
    typedef decltype(kernelsmith_pick<kernelsmith_T>(0)) kernelsmith_type;
};

// nvcc keeps a typedef's own alignment in a template's argument. A pointer to a member drops it.
template <class kernelsmith_T>
KERNELSMITH_ANYWHERE kernelsmith_T kernelsmith_class_of(int kernelsmith_T::*);
template <class kernelsmith_T, bool = __is_class(kernelsmith_T)>
struct kernelsmith_plain {
    typedef kernelsmith_T kernelsmith_type;
};
template <class kernelsmith_T>
struct kernelsmith_plain<kernelsmith_T, true> {
    typedef decltype(kernelsmith_class_of((int kernelsmith_T::*)0)) kernelsmith_type;
};

template <class kernelsmith_T>
struct kernelsmith_layout {
    // The addition makes nvcc keep the fields of a struct that is only pointed to.
    static __device__ kernelsmith_T *kernelsmith_ask(
        kernelsmith_T *kernelsmith_type,
        char (*kernelsmith_alignment)[alignof(typename kernelsmith_plain<kernelsmith_T>::kernelsmith_type)],
        typename kernelsmith_integer<kernelsmith_T>::kernelsmith_type *kernelsmith_number,
        char (*kernelsmith_copy)[1 + __is_trivially_copyable(kernelsmith_T)]) {
        return kernelsmith_type + 1;
    }
};
template <class kernelsmith_T>
KERNELSMITH_ANYWHERE kernelsmith_layout<kernelsmith_T> kernelsmith_layout_of(const volatile kernelsmith_T &);

// The types of all of a kernel's parameters, after a tag that says which kernel it is.
template <class...>
struct kernelsmith_list {};
template <class kernelsmith_First, class... kernelsmith_Rest>
struct kernelsmith_list<kernelsmith_First, kernelsmith_Rest...> {
    kernelsmith_First *kernelsmith_first;
    kernelsmith_list<kernelsmith_Rest...> kernelsmith_rest;
};
template <class kernelsmith_Tag, class... kernelsmith_All>
struct kernelsmith_signature {
    kernelsmith_Tag *kernelsmith_tag;
    kernelsmith_list<kernelsmith_All...> kernelsmith_types;
};
template <class kernelsmith_Tag, class... kernelsmith_All>
KERNELSMITH_ANYWHERE kernelsmith_signature<kernelsmith_Tag, kernelsmith_All...> &
kernelsmith_signature_of(void (*)(kernelsmith_All...));
