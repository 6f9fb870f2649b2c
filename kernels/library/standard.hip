/* The parts of the C++ standard library that device code commonly uses, and hipRTC lacks. It follows
 * runtime.hip, and is no part of a kernel's version either. */
#ifndef KTUNE_READS_DECLARATIONS

#define KTUNE_CONSTANT __host__ __device__ constexpr

/* `std` finds these through a directive, so that a header which declares its own takes precedence. */
namespace ktune_std {
using ::abs; using ::fabs; using ::fabsf; using ::sqrt; using ::sqrtf; using ::cbrt; using ::hypot; using ::exp;
using ::expf; using ::exp2; using ::expm1; using ::log; using ::logf; using ::log2; using ::log10; using ::log1p;
using ::pow; using ::powf; using ::sin; using ::cos; using ::tan; using ::asin; using ::acos; using ::atan;
using ::atan2; using ::sinh; using ::cosh; using ::tanh; using ::erf; using ::erfc; using ::lgamma; using ::tgamma;
using ::floor; using ::ceil; using ::trunc; using ::round; using ::rint; using ::nearbyint; using ::fmin;
using ::fmax; using ::fma; using ::fmod; using ::copysign; using ::ldexp; using ::frexp; using ::isnan;
using ::isinf; using ::isfinite; using ::signbit; using ::memcpy; using ::memset; using ::size_t;
typedef decltype(nullptr) nullptr_t;

template <class T> KTUNE_CONSTANT const T &min(const T &a, const T &b) { return b < a ? b : a; }
template <class T> KTUNE_CONSTANT const T &max(const T &a, const T &b) { return a < b ? b : a; }
template <class T> KTUNE_CONSTANT const T &clamp(const T &x, const T &low, const T &high)
{
    return x < low ? low : high < x ? high : x;
}

template <class T> struct numeric_limits {
    static constexpr bool is_signed = T(-1) < T(0), is_integer = true;
    static KTUNE_CONSTANT T max() { return T(~0ull >> (64 - 8 * sizeof(T) + is_signed)); }
    static KTUNE_CONSTANT T min() { return is_signed ? T(-max() - 1) : T(0); }
    static KTUNE_CONSTANT T lowest() { return min(); }
    static KTUNE_CONSTANT T epsilon() { return 0; }
    static_assert(__is_integral(T), "ktune's <limits> for hipRTC has only the built-in numbers");
};
#define KTUNE_LIMITS_OF(T, prefix)                                                                           \
    template <> struct numeric_limits<T> {                                                                   \
        static constexpr bool is_signed = true, is_integer = false;                                          \
        static KTUNE_CONSTANT T max() { return prefix##MAX__; }                                              \
        static KTUNE_CONSTANT T min() { return prefix##MIN__; }                                              \
        static KTUNE_CONSTANT T lowest() { return -prefix##MAX__; }                                          \
        static KTUNE_CONSTANT T epsilon() { return prefix##EPSILON__; }                                      \
        static KTUNE_CONSTANT T infinity() { return INFINITY; }                                              \
        static KTUNE_CONSTANT T quiet_NaN() { return NAN; }                                                  \
    };
KTUNE_LIMITS_OF(float, __FLT_)
KTUNE_LIMITS_OF(double, __DBL_)

template <class T, T VALUE> struct integral_constant {
    static constexpr T value = VALUE;
    typedef T value_type;
    typedef integral_constant type;
    KTUNE_CONSTANT operator T() const { return VALUE; }
};
template <bool VALUE> using bool_constant = integral_constant<bool, VALUE>;
typedef bool_constant<true> true_type;
typedef bool_constant<false> false_type;
template <class...> using void_t = void;

template <bool, class A, class B> struct conditional { typedef A type; };
template <class A, class B> struct conditional<false, A, B> { typedef B type; };
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };
template <bool IS_FIRST, class A, class B> using conditional_t = typename conditional<IS_FIRST, A, B>::type;
template <bool HOLDS, class T = void> using enable_if_t = typename enable_if<HOLDS, T>::type;

template <class T> struct remove_reference { typedef T type; };
template <class T> struct remove_reference<T &> { typedef T type; };
template <class T> struct remove_reference<T &&> { typedef T type; };
template <class T> struct remove_const { typedef T type; };
template <class T> struct remove_const<const T> { typedef T type; };
template <class T> struct remove_cv : remove_const<T> {};
template <class T> struct remove_cv<volatile T> : remove_const<T> {};
template <class T> struct remove_pointer { typedef T type; };
template <class T> struct remove_pointer<T *> { typedef T type; };
template <class T> using remove_reference_t = typename remove_reference<T>::type;
template <class T> using remove_const_t = typename remove_const<T>::type;
template <class T> using remove_cv_t = typename remove_cv<T>::type;
template <class T> using remove_pointer_t = typename remove_pointer<T>::type;
template <class T, class A, class B, class C, class D>
using ktune_by_width = conditional_t<sizeof(T) <= 2, conditional_t<sizeof(T) == 1, A, B>, conditional_t<sizeof(T) == 4, C, D>>;
template <class T> struct make_signed { typedef ktune_by_width<T, signed char, short, int, long long> type; };
template <class T> struct make_unsigned {
    typedef ktune_by_width<T, unsigned char, unsigned short, unsigned, unsigned long long> type;
};
template <class T> using make_signed_t = typename make_signed<T>::type;
template <class T> using make_unsigned_t = typename make_unsigned<T>::type;
template <class T> __host__ __device__ T &&declval();
template <class T> __host__ __device__ T ktune_by_value(T);
template <class T> struct decay { typedef decltype(ktune_by_value(declval<T>())) type; };
template <class T> using decay_t = typename decay<T>::type;

#define KTUNE_TRAIT(name)                                                                                    \
    template <class T> struct name : bool_constant<__##name(T)> {};                                          \
    template <class T> constexpr bool name##_v = __##name(T);
#define KTUNE_RELATION(name)                                                                                 \
    template <class A, class B> struct name : bool_constant<__##name(A, B)> {};                              \
    template <class A, class B> constexpr bool name##_v = __##name(A, B);
KTUNE_TRAIT(is_integral) KTUNE_TRAIT(is_floating_point) KTUNE_TRAIT(is_arithmetic) KTUNE_TRAIT(is_signed)
KTUNE_TRAIT(is_unsigned) KTUNE_TRAIT(is_pointer) KTUNE_TRAIT(is_void) KTUNE_TRAIT(is_const) KTUNE_TRAIT(is_enum)
KTUNE_TRAIT(is_class) KTUNE_TRAIT(is_trivially_copyable) KTUNE_TRAIT(is_standard_layout)
KTUNE_RELATION(is_same) KTUNE_RELATION(is_base_of) KTUNE_RELATION(is_convertible)

template <class T> KTUNE_CONSTANT remove_reference_t<T> &&move(T &&item) { return (remove_reference_t<T> &&)item; }
template <class T> KTUNE_CONSTANT T &&forward(remove_reference_t<T> &item) { return (T &&)item; }
template <class T> KTUNE_CONSTANT void swap(T &a, T &b)
{
    T first = a;
    a = b;
    b = first;
}

template <class A, class B> struct pair {
    A first;
    B second;
};
template <class A, class B> KTUNE_CONSTANT pair<A, B> make_pair(A first, B second) { return {first, second}; }

template <class T, size_t COUNT> struct array {
    T ktune_items[COUNT];
    typedef T value_type;
    KTUNE_CONSTANT size_t size() const { return COUNT; }
#define KTUNE_ACCESS(qualifier)                                                                              \
    KTUNE_CONSTANT qualifier T &operator[](size_t index) qualifier { return ktune_items[index]; }            \
    KTUNE_CONSTANT qualifier T *data() qualifier { return ktune_items; }                                     \
    KTUNE_CONSTANT qualifier T *begin() qualifier { return ktune_items; }                                    \
    KTUNE_CONSTANT qualifier T *end() qualifier { return ktune_items + COUNT; }
    KTUNE_ACCESS()
    KTUNE_ACCESS(const)
};
}
namespace std { using namespace ktune_std; }
#define KTUNE_ALGORITHM /* in place of the stand-in for <algorithm> */

#endif
