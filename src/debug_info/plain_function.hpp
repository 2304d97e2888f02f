// Whether a function takes and returns only what is copied as bytes. The device compiler's debug info shows any other
// class as a pointer to it, which is not how Microsoft's compiler passes it.
#ifndef KERNELSMITH_PLAIN_FUNCTION
#define KERNELSMITH_PLAIN_FUNCTION
template <class...>
struct kernelsmith_all_plain {
    static constexpr bool kernelsmith_value = true;
};
template <class kernelsmith_First, class... kernelsmith_Rest>
struct kernelsmith_all_plain<kernelsmith_First, kernelsmith_Rest...> {
    static constexpr bool kernelsmith_value = (!__is_class(kernelsmith_First) || __is_trivially_copyable(kernelsmith_First)) &&
                                              kernelsmith_all_plain<kernelsmith_Rest...>::kernelsmith_value;
};
template <class kernelsmith_Result, class... kernelsmith_All>
kernelsmith_all_plain<kernelsmith_Result, kernelsmith_All...> kernelsmith_plain_function(kernelsmith_Result (*)(kernelsmith_All...));
template <class kernelsmith_Result, class... kernelsmith_All>
kernelsmith_all_plain<kernelsmith_Result, kernelsmith_All...> kernelsmith_plain_function(kernelsmith_Result (*)(kernelsmith_All..., ...));
#endif
