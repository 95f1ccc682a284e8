// A stand-in for the part of Metal's standard library that spirkit's translations use, in C++ for clang.
//
// Types have Metal's sizes and alignments, and vectors convert only explicitly, as there. Address spaces are not
// checked. SIMD-group functions are declared but not defined.

#pragma once

#define kernel
#define vertex
#define fragment
#define volatile
#define device
#define thread
#define threadgroup
#define constant const
#define coherent(scope)
#define is_function_constant_defined(name) false

namespace metal {

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;

template <class To, class From> To as_type(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

struct half {
    ushort bits;
    half() = default;
    half(float value) {
        float size = __builtin_fabsf(value);
        int exponent = size < 0x1p-14f ? -14 : __builtin_ilogbf(size);
        bits = size != size ? 0x7e00 : size >= 65520.0f ? 0x7c00 : int(__builtin_rintf(__builtin_ldexpf(size, 10 - exponent))) + ((exponent + 14) << 10);
        bits |= __builtin_signbit(value) ? 0x8000 : 0;
    }
    operator float() const {
        int exponent = bits >> 10 & 31, fraction = bits & 1023;
        float size = exponent == 31 ? (fraction ? __builtin_nanf("") : __builtin_inff())
                                    : __builtin_ldexpf(exponent ? fraction + 1024 : fraction, (exponent ? exponent : 1) - 25);
        return bits >> 15 ? -size : size;
    }
    half operator-() const { return -float(*this); }
};

#define HALF_OPERATOR(op) \
    inline half operator op(half a, half b) { return float(a) op float(b); } \
    inline half& operator op##=(half& a, half b) { return a = a op b; }
HALF_OPERATOR(+) HALF_OPERATOR(-) HALF_OPERATOR(*) HALF_OPERATOR(/)

// Vectors

template <class T> struct Given { using Type = T; };
template <class T, int N> struct vec;

template <class T, int N> struct Lanes;
template <class T> struct Lanes<T, 2> { T x, y; };
template <class T> struct Lanes<T, 3> { T x, y, z; };
template <class T> struct Lanes<T, 4> { T x, y, z, w; };

enum class component { x, y, z, w };

// `swizzles.h` lists those that the shader uses, as `SWIZZLE(zy, 2, 1)`. All 336 would be slow to compile.
#define SWIZZLE(name, ...) \
    auto get_##name() const { return pick<__VA_ARGS__>(); } \
    void put_##name(vec<T, sizeof(#name) - 1> some) { int from = 0, to[] = {__VA_ARGS__}; for (int at : to) (*this)[at] = some[from++]; } \
    __declspec(property(get = get_##name, put = put_##name)) vec<T, sizeof(#name) - 1> name;

template <class T, int N> struct packed_vec;

template <class T, int N> struct alignas(sizeof(T) * (N == 3 ? 4 : N)) vec : Lanes<T, N> {
    vec() = default;
    vec(T all) { for (int at = 0; at < N; at++) (*this)[at] = all; }
    template <class U> explicit vec(vec<U, N> other) { for (int at = 0; at < N; at++) (*this)[at] = T(other[at]); }
    explicit vec(packed_vec<T, N> other) { for (int at = 0; at < N; at++) (*this)[at] = other[at]; }
    template <class A, class B, class... Rest> vec(A a, B b, Rest... rest) { fill<0>(a, b, rest...); }

    T& operator[](long at) { return (&this->x)[at]; }
    const T& operator[](long at) const { return (&this->x)[at]; }

#include "swizzles.h"

private:
    template <int... picked> auto pick() const {
        static_assert(((picked < N) && ...));
        return vec<T, int(sizeof...(picked))>((*this)[picked]...);
    }
    template <int at> void fill() { static_assert(at == N); }
    template <int at, class... Rest> void fill(T one, Rest... rest) { (*this)[at] = one, fill<at + 1>(rest...); }
    template <int at, int M, class... Rest> void fill(vec<T, M> some, Rest... rest) {
        for (int lane = 0; lane < M; lane++) (*this)[at + lane] = some[lane];
        fill<at + M>(rest...);
    }
};

template <class T, int N> struct packed_vec {
    T lanes[N];
    packed_vec() = default;
    packed_vec(vec<T, N> other) { for (int at = 0; at < N; at++) lanes[at] = other[at]; }
    T& operator[](long at) { return lanes[at]; }
    const T& operator[](long at) const { return lanes[at]; }
};

#define VECTORS(T) \
    using T##2 = vec<T, 2>; using T##3 = vec<T, 3>; using T##4 = vec<T, 4>; \
    using packed_##T##2 = packed_vec<T, 2>; using packed_##T##3 = packed_vec<T, 3>; using packed_##T##4 = packed_vec<T, 4>;
VECTORS(bool) VECTORS(char) VECTORS(uchar) VECTORS(short) VECTORS(ushort) VECTORS(int) VECTORS(uint)
VECTORS(long) VECTORS(ulong) VECTORS(half) VECTORS(float)

#define VECTOR template <class T, int N>
#define SCALAR typename Given<T>::Type
#define LANEWISE(R, expression) { vec<R, N> r; for (int i = 0; i < N; i++) r[i] = expression; return r; }

#define OPERATOR(R, op) \
    VECTOR vec<R, N> operator op(vec<T, N> a, vec<T, N> b) LANEWISE(R, a[i] op b[i]) \
    VECTOR vec<R, N> operator op(vec<T, N> a, SCALAR b) LANEWISE(R, a[i] op b) \
    VECTOR vec<R, N> operator op(SCALAR a, vec<T, N> b) LANEWISE(R, a op b[i])
#define ARITHMETIC(op) OPERATOR(T, op) \
    template <class T, int N, class B> vec<T, N>& operator op##=(vec<T, N>& a, B b) { return a = a op b; }
ARITHMETIC(+) ARITHMETIC(-) ARITHMETIC(*) ARITHMETIC(/) ARITHMETIC(%)
ARITHMETIC(&) ARITHMETIC(|) ARITHMETIC(^) ARITHMETIC(<<) ARITHMETIC(>>)
OPERATOR(bool, ==) OPERATOR(bool, !=) OPERATOR(bool, <) OPERATOR(bool, <=) OPERATOR(bool, >) OPERATOR(bool, >=)
OPERATOR(bool, &&) OPERATOR(bool, ||)
VECTOR vec<T, N> operator-(vec<T, N> a) LANEWISE(T, -a[i])
VECTOR vec<T, N> operator~(vec<T, N> a) LANEWISE(T, ~a[i])
VECTOR vec<T, N> operator!(vec<T, N> a) LANEWISE(T, !a[i])

// Functions of components. All of a call's operands must have one type, which is stricter than Metal.

#define UNARY(name, expression) \
    template <class T> T name(T a) { return expression; } \
    VECTOR vec<T, N> name(vec<T, N> a) LANEWISE(T, name(a[i]))
#define BINARY(name, expression) \
    template <class T> T name(T a, T b) { return expression; } \
    VECTOR vec<T, N> name(vec<T, N> a, vec<T, N> b) LANEWISE(T, name(a[i], b[i]))
#define TERNARY(name, expression) \
    template <class T> T name(T a, T b, T c) { return expression; } \
    VECTOR vec<T, N> name(vec<T, N> a, vec<T, N> b, vec<T, N> c) LANEWISE(T, name(a[i], b[i], c[i]))
#define LIBM(name) UNARY(name, __builtin_##name##f(a))

LIBM(rint) LIBM(trunc) LIBM(floor) LIBM(ceil) LIBM(sqrt) LIBM(exp) LIBM(exp2) LIBM(log) LIBM(log2)
LIBM(sin) LIBM(cos) LIBM(tan) LIBM(asin) LIBM(acos) LIBM(atan) LIBM(sinh) LIBM(cosh) LIBM(tanh) LIBM(asinh) LIBM(acosh) LIBM(atanh)
BINARY(pow, __builtin_powf(a, b)) BINARY(atan2, __builtin_atan2f(a, b)) BINARY(fmod, __builtin_fmodf(a, b))
BINARY(fmin, __builtin_fminf(a, b)) BINARY(fmax, __builtin_fmaxf(a, b))
BINARY(min, b < a || a != a ? b : a) BINARY(max, b > a || a != a ? b : a) BINARY(step, b < a ? 0.0f : 1.0f)
UNARY(abs, a <= T(0) ? T(T(0) - a) : a) UNARY(sign, a > T(0) ? T(1) : a < T(0) ? T(-1) : T(0))
UNARY(saturate, min(max(a, T(0)), T(1))) UNARY(fract, a - floor(a)) UNARY(rsqrt, 1.0f / __builtin_sqrtf(a))
TERNARY(clamp, min(max(a, b), c)) TERNARY(mix, a + (b - a) * c) TERNARY(fma, __builtin_fmaf(a, b, c))
inline float smooth(float t) { return t * t * (3.0f - 2.0f * t); }
TERNARY(smoothstep, smooth(clamp(float((c - a) / (b - a)), 0.0f, 1.0f)))

template <class T> constexpr int width = sizeof(T) * 8;
template <class T> ulong bits_of(T a) { return ulong(a) & (~0ul >> (64 - width<T>)); }
UNARY(popcount, __builtin_popcountl(bits_of(a)))
UNARY(clz, a ? __builtin_clzl(bits_of(a)) - (64 - width<T>) : width<T>) UNARY(ctz, a ? __builtin_ctzl(a) : width<T>)
UNARY(reverse_bits, __builtin_bitreverse64(a) >> (64 - width<T>))

template <class T> T extract_bits(T a, uint offset, uint count) {
    return count ? T(T(a << (width<T> - offset - count)) >> (width<T> - count)) : T(0);
}
template <class T> T insert_bits(T a, T b, uint offset, uint count) {
    return count ? T(a ^ ((a ^ (ulong(b) << offset)) & (~0ul >> (64 - count) << offset))) : a;
}
VECTOR vec<T, N> extract_bits(vec<T, N> a, uint offset, uint count) LANEWISE(T, extract_bits(a[i], offset, count))
VECTOR vec<T, N> insert_bits(vec<T, N> a, vec<T, N> b, uint offset, uint count) LANEWISE(T, insert_bits(a[i], b[i], offset, count))

template <class T> bool isnan(T a) { return __builtin_isnan(float(a)); }
template <class T> bool isinf(T a) { return __builtin_isinf(float(a)); }
template <class T> T select(T a, T b, bool c) { return c ? b : a; }
template <class T> T ldexp(T a, int exponent) { return __builtin_ldexpf(a, exponent); }
template <class T> T frexp(T a, int& exponent) { return __builtin_frexpf(a, &exponent); }
template <class T> T modf(T a, T& whole) { return whole = trunc(a), __builtin_copysignf(isinf(a) ? T(0) : a - whole, a); }
VECTOR vec<bool, N> isnan(vec<T, N> a) LANEWISE(bool, isnan(a[i]))
VECTOR vec<bool, N> isinf(vec<T, N> a) LANEWISE(bool, isinf(a[i]))
VECTOR vec<T, N> select(vec<T, N> a, vec<T, N> b, vec<bool, N> c) LANEWISE(T, c[i] ? b[i] : a[i])
VECTOR vec<T, N> ldexp(vec<T, N> a, vec<int, N> exponent) LANEWISE(T, ldexp(a[i], exponent[i]))
VECTOR vec<T, N> frexp(vec<T, N> a, vec<int, N>& exponent) LANEWISE(T, frexp(a[i], exponent[i]))
VECTOR vec<T, N> modf(vec<T, N> a, vec<T, N>& whole) LANEWISE(T, modf(a[i], whole[i]))

// Geometry

VECTOR T dot(vec<T, N> a, vec<T, N> b) { T sum = 0; for (int i = 0; i < N; i++) sum += a[i] * b[i]; return sum; }
template <int N> bool any(vec<bool, N> a) { return dot(vec<int, N>(a), vec<int, N>(1)) > 0; }
template <int N> bool all(vec<bool, N> a) { return !any(!a); }
VECTOR T length(vec<T, N> a) { return sqrt(dot(a, a)); }
VECTOR T distance(vec<T, N> a, vec<T, N> b) { return length(a - b); }
VECTOR vec<T, N> normalize(vec<T, N> a) { return a / length(a); }
VECTOR vec<T, N> faceforward(vec<T, N> n, vec<T, N> i, vec<T, N> reference) { return dot(reference, i) < T(0) ? n : -n; }
VECTOR vec<T, N> reflect(vec<T, N> i, vec<T, N> n) { return i - n * (T(2) * dot(n, i)); }
VECTOR vec<T, N> refract(vec<T, N> i, vec<T, N> n, SCALAR eta) {
    T cosine = dot(n, i), k = T(1) - eta * eta * (T(1) - cosine * cosine);
    return k < T(0) ? vec<T, N>(T(0)) : i * eta - n * (eta * cosine + sqrt(k));
}
template <class T> vec<T, 3> cross(vec<T, 3> a, vec<T, 3> b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

#define NORMALISED(name, T, N, least, most) \
    inline uint pack_float_to_##name(vec<float, N> a) { \
        return as_type<uint>(vec<T, N>(rint(clamp(a, vec<float, N>(least), vec<float, N>(1.0f)) * most))); \
    } \
    inline vec<float, N> unpack_##name##_to_float(uint a) { return max(vec<float, N>(as_type<vec<T, N>>(a)) / most, vec<float, N>(least)); }
NORMALISED(snorm4x8, char, 4, -1.0f, 127.0f) NORMALISED(unorm4x8, uchar, 4, 0.0f, 255.0f)
NORMALISED(snorm2x16, short, 2, -1.0f, 32767.0f) NORMALISED(unorm2x16, ushort, 2, 0.0f, 65535.0f)

// Arrays and matrices

template <class T, ulong N> struct array {
    T elements[N];
    T& operator[](long at) { return elements[at]; }
    const T& operator[](long at) const { return elements[at]; }
};

template <class T, int C, int R> struct matrix : array<vec<T, R>, C> {
    matrix() = default;
    explicit matrix(T diagonal) {
        for (int c = 0; c < C; c++) for (int r = 0; r < R; r++) (*this)[c][r] = c == r ? diagonal : T(0);
    }
    template <class... Rest> matrix(vec<T, R> first, Rest... rest) : array<vec<T, R>, C>{{first, rest...}} { static_assert(sizeof...(rest) + 1 == C); }
};

#define MATRICES(T, C) using T##C##x2 = matrix<T, C, 2>; using T##C##x3 = matrix<T, C, 3>; using T##C##x4 = matrix<T, C, 4>;
MATRICES(half, 2) MATRICES(half, 3) MATRICES(half, 4) MATRICES(float, 2) MATRICES(float, 3) MATRICES(float, 4)

#define MATRIX template <class T, int N, int R>
MATRIX vec<T, N> operator*(vec<T, R> v, matrix<T, N, R> m) LANEWISE(T, dot(v, m[i]))
MATRIX matrix<T, R, N> transpose(matrix<T, N, R> m) {
    matrix<T, R, N> t;
    for (int c = 0; c < N; c++) for (int r = 0; r < R; r++) t[r][c] = m[c][r];
    return t;
}
MATRIX vec<T, R> operator*(matrix<T, N, R> m, vec<T, N> v) { return v * transpose(m); }
MATRIX matrix<T, N, R> operator*(matrix<T, N, R> m, SCALAR s) { for (int c = 0; c < N; c++) m[c] *= s; return m; }
MATRIX matrix<T, N, R> operator+(matrix<T, N, R> a, matrix<T, N, R> b) { for (int c = 0; c < N; c++) a[c] += b[c]; return a; }
MATRIX matrix<T, N, R> operator-(matrix<T, N, R> a, matrix<T, N, R> b) { for (int c = 0; c < N; c++) a[c] -= b[c]; return a; }
template <class T, int C, int N, int R> matrix<T, C, R> operator*(matrix<T, N, R> a, matrix<T, C, N> b) {
    matrix<T, C, R> product;
    for (int c = 0; c < C; c++) product[c] = a * b[c];
    return product;
}
VECTOR T determinant(matrix<T, N, N> m) {
    if constexpr (N == 2) {
        return m[0].x * m[1].y - m[1].x * m[0].y;
    } else {
        T sum = 0;
        for (int skipped = 0; skipped < N; skipped++) {
            matrix<T, N - 1, N - 1> minor;
            for (int c = 0; c < N - 1; c++) for (int r = 0; r < N - 1; r++) minor[c][r] = m[c + (c >= skipped)][r + 1];
            sum += (skipped % 2 ? -m[skipped].x : m[skipped].x) * determinant(minor);
        }
        return sum;
    }
}

// Synchronisation. Invocations take turns, so plain accesses are atomic.

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };
inline mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
enum memory_order { memory_order_relaxed, memory_order_seq_cst };
enum thread_scope { thread_scope_thread, thread_scope_simdgroup, thread_scope_threadgroup, thread_scope_device };

void threadgroup_barrier(mem_flags);
void simdgroup_barrier(mem_flags);
inline void atomic_thread_fence(mem_flags, memory_order, thread_scope) {}

template <class T> struct atomic { T value; };
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_float = atomic<float>;

#define ATOMIC(name, expression) \
    template <class T> T atomic_##name##_explicit(atomic<T>* at, T b, memory_order) { T a = at->value; at->value = expression; return a; }
ATOMIC(store, b) ATOMIC(exchange, b) ATOMIC(fetch_add, a + b) ATOMIC(fetch_sub, a - b) ATOMIC(fetch_min, min(a, b))
ATOMIC(fetch_max, max(a, b)) ATOMIC(fetch_and, a & b) ATOMIC(fetch_or, a | b) ATOMIC(fetch_xor, a ^ b)
template <class T> T atomic_load_explicit(const atomic<T>* at, memory_order) { return at->value; }
template <class T> bool atomic_compare_exchange_weak_explicit(atomic<T>* at, T* expected, T desired, memory_order, memory_order) {
    return at->value == *expected ? (at->value = desired, true) : (*expected = at->value, false);
}

// SIMD-groups

struct simd_vote {
    using vote_t = ulong;
    explicit operator vote_t() const;
};
simd_vote simd_ballot(bool);
bool simd_is_first(), simd_all(bool), simd_any(bool), quad_all(bool), quad_any(bool);

#define ACROSS(name) template <class T> T name(T);
ACROSS(simd_broadcast_first) ACROSS(simd_sum) ACROSS(simd_product) ACROSS(simd_min) ACROSS(simd_max)
ACROSS(simd_and) ACROSS(simd_or) ACROSS(simd_xor) ACROSS(simd_prefix_inclusive_sum) ACROSS(simd_prefix_inclusive_product)
ACROSS(simd_prefix_exclusive_sum) ACROSS(simd_prefix_exclusive_product)
#define FROM_LANE(name) template <class T> T name(T, ushort);
FROM_LANE(simd_broadcast) FROM_LANE(simd_shuffle) FROM_LANE(simd_shuffle_xor) FROM_LANE(simd_shuffle_up)
FROM_LANE(simd_shuffle_down) FROM_LANE(simd_shuffle_rotate_down) FROM_LANE(quad_broadcast) FROM_LANE(quad_shuffle_xor)

// Fragments. The lanes of a quad are numbered along x first.

int lane_in_quad();
float difference_in_quad(float own, int from, int to);

template <class T> T slope(T own, int from, int to) { return difference_in_quad(own, from, to); }
VECTOR vec<T, N> slope(vec<T, N> own, int from, int to) LANEWISE(T, slope(own[i], from, to))
template <class T> T dfdx(T own) { return slope(own, lane_in_quad() & 2, lane_in_quad() | 1); }
template <class T> T dfdy(T own) { return slope(own, lane_in_quad() & 1, lane_in_quad() | 2); }
template <class T> T fwidth(T own) { T along_x = abs(dfdx(own)); return along_x + abs(dfdy(own)); }
void discard_fragment();
bool simd_is_helper_thread();
inline float2 get_sample_position(uint) { return 0.5f; }

#include "textures.h"

}  // namespace metal
