// Metal's textures, as requests to spirkit. `textures.rs` has the other side.

enum class access { sample, read, write, read_write };
enum memory_coherence { memory_coherence_threadgroup, memory_coherence_device };

// One descriptor of one of the translation's resources.
struct Bound { uint resource, element; };
struct sampler : Bound {};

struct level { float value; level(float value) : value(value) {} };
struct bias { float value; bias(float value) : value(value) {} };
struct min_lod_clamp { float value; min_lod_clamp(float value) : value(value) {} };
template <class V> struct Gradient { V x, y; Gradient(V x, V y) : x(x), y(y) {} };
using gradient2d = Gradient<float2>;
using gradient3d = Gradient<float3>;
using gradientcube = Gradient<float3>;

template <class T> struct sparse_color { T texel; bool resident() const { return true; } };

enum class Kind { Sample, Gather, Fetch, Write, Size, Levels, Samples, Lod };
enum class Dim { Line, Plane, Volume, Cube };

template <class T> constexpr uint scalar_of = __is_same(T, int) ? 1 : __is_same(T, uint) ? 2 : 0;

struct Operand {
    uint scalar, count, words[4];
    template <class T> void add(T value) { scalar = scalar_of<T>, words[count++] = as_type<uint>(value); }
    void add(half value) { add(float(value)); }
    VECTOR void add(vec<T, N> values) { for (int at = 0; at < N; at++) add(values[at]); }
};

struct Request {
    Bound texture, through;
    Kind kind;
    Dim dim;
    uint is_arrayed, is_multisampled, scalar;
    Operand coordinate, texel, reference, gathered, bias_by, lod, dx, dy, offset, sample, least;

    // What may follow the position of a sample or a gather is told by its type.
    void option(uint layer) { coordinate.add(float(layer)); }
    void option(float depth) { reference.add(depth); }
    void option(level it) { lod.add(it.value); }
    void option(bias it) { bias_by.add(it.value); }
    void option(min_lod_clamp it) { least.add(it.value); }
    void option(component it) { gathered.add(int(it)); }
    template <class V> void option(Gradient<V> it) { dx.add(it.x), dy.add(it.y); }
    template <int N> void option(vec<int, N> it) { offset.add(it); }
};

uint4 ask(const Request&);

template <class T, class Texel, class Index, class Position, Dim dim, bool is_arrayed, bool is_multisampled>
struct Texture : Bound {
    using Four = vec<T, 4>;

    template <class... Rest> Texel read(Index at, Rest... rest) const { return narrow(answer(at_texel(Kind::Fetch, at, rest...))); }
    template <class... Rest> void write(Four value, Index at, Rest... rest) const {
        Request it = at_texel(Kind::Write, at, rest...);
        it.texel.add(value), ask(it);
    }
    template <class... Rest> Texel sample(sampler s, Position at, Rest... rest) const { return narrow(answer(sampling(Kind::Sample, s, at, rest...))); }
    template <class... Rest> T sample_compare(sampler s, Position at, Rest... rest) const { return answer(sampling(Kind::Sample, s, at, rest...)).x; }
    template <class... Rest> Four gather(sampler s, Position at, Rest... rest) const { return answer(sampling(Kind::Gather, s, at, rest...)); }
    template <class... Rest> Four gather_compare(sampler s, Position at, Rest... rest) const { return gather(s, at, rest...); }
    float calculate_clamped_lod(sampler s, Position at) const { return as_type<float>(ask(sampling(Kind::Lod, s, at)).x); }
    float calculate_unclamped_lod(sampler s, Position at) const { return as_type<float>(ask(sampling(Kind::Lod, s, at)).y); }
    void fence() const {}

#define SPARSE(name) template <class... All> auto sparse_##name(All... all) const { return sparse_color<decltype(name(all...))>{name(all...)}; }
    SPARSE(read) SPARSE(sample) SPARSE(sample_compare) SPARSE(gather) SPARSE(gather_compare)

    uint get_width(uint level = 0) const { return size(level).x; }
    uint get_height(uint level = 0) const { return size(level).y; }
    uint get_depth(uint level = 0) const { return size(level).z; }
    uint get_array_size() const { return size(0)[dim == Dim::Line ? 1 : 2]; }
    uint get_num_mip_levels() const { return ask(request(Kind::Levels)).x; }
    uint get_num_samples() const { return ask(request(Kind::Samples)).x; }

    template <class... Layer> Four atomic_load(Index at, Layer... layer) const { return read(at, layer...); }
#define TEXTURE_ATOMIC(name, expression) \
    Four atomic_##name(Index at, Four b) const { Four a = read(at); return write(expression, at), a; } \
    Four atomic_##name(Index at, uint layer, Four b) const { Four a = read(at, layer); return write(expression, at, layer), a; }
    TEXTURE_ATOMIC(store, b) TEXTURE_ATOMIC(exchange, b) TEXTURE_ATOMIC(fetch_add, a + b) TEXTURE_ATOMIC(fetch_sub, a - b)
    TEXTURE_ATOMIC(fetch_min, min(a, b)) TEXTURE_ATOMIC(fetch_max, max(a, b))
    TEXTURE_ATOMIC(fetch_and, a & b) TEXTURE_ATOMIC(fetch_or, a | b) TEXTURE_ATOMIC(fetch_xor, a ^ b)
    bool atomic_compare_exchange_weak(Index at, Four* expected, Four desired) const { return swap(expected, desired, at); }
    bool atomic_compare_exchange_weak(Index at, uint layer, Four* expected, Four desired) const { return swap(expected, desired, at, layer); }

private:
    Request request(Kind kind) const { return {*this, {}, kind, dim, is_arrayed, is_multisampled, scalar_of<T>}; }

    static Four answer(const Request& it) {
        uint4 words = ask(it);
        if constexpr (scalar_of<T> == 0) return Four(as_type<float4>(words)); else return Four(words);
    }

    static Texel narrow(Four four) { if constexpr (__is_same(Texel, T)) return four.x; else return four; }

    uint4 size(uint level) const {
        Request it = request(Kind::Size);
        return it.lod.add(level), ask(it);
    }

    // After the position come the face, the layer, and then the level or the sample.
    template <class... Rest> Request at_texel(Kind kind, Index at, Rest... given) const {
        static_assert((__is_same(Rest, uint) && ...));
        constexpr int needed = (dim == Dim::Cube) + is_arrayed;
        static_assert(sizeof...(given) == needed || sizeof...(given) == needed + 1);
        uint rest[] = {given..., 0};
        Request it = request(kind);
        it.coordinate.add(at);
        if (needed > 0) it.coordinate.add(needed == 2 ? rest[0] + 6 * rest[1] : rest[0]);
        (is_multisampled ? it.sample : it.lod).add(rest[needed]);
        return it;
    }

    template <class... Rest> Request sampling(Kind kind, sampler s, Position at, Rest... rest) const {
        Request it = request(kind);
        it.through = s;
        it.coordinate.add(at);
        (it.option(rest), ...);
        if (dim == Dim::Line) {
            it.lod.add(0.0f);
        } else if (kind != Kind::Gather && it.lod.count == 0 && it.dx.count == 0) {
            it.dx.add(slope(at, 0, 1)), it.dy.add(slope(at, 0, 2));
        }
        return it;
    }

    template <class... At> bool swap(Four* expected, Four desired, At... at) const {
        Four found = read(at...);
        return found.x == expected->x ? (write(desired, at...), true) : (*expected = found, false);
    }
};

#define TEXTURES(shape, Index, Position, dim, ...) \
    template <class T, access = access::sample, memory_coherence = memory_coherence_threadgroup> \
    struct texture##shape : Texture<T, vec<T, 4>, Index, Position, Dim::dim, __VA_ARGS__> {}; \
    template <class T> struct depth##shape : Texture<T, T, Index, Position, Dim::dim, __VA_ARGS__> {};
TEXTURES(_buffer, uint, float, Line, false, false)
TEXTURES(1d, uint, float, Line, false, false) TEXTURES(1d_array, uint, float, Line, true, false)
TEXTURES(2d, uint2, float2, Plane, false, false) TEXTURES(2d_array, uint2, float2, Plane, true, false)
TEXTURES(2d_ms, uint2, float2, Plane, false, true) TEXTURES(2d_ms_array, uint2, float2, Plane, true, true)
TEXTURES(3d, uint3, float3, Volume, false, false)
TEXTURES(cube, uint2, float3, Cube, false, false) TEXTURES(cube_array, uint2, float3, Cube, true, false)
