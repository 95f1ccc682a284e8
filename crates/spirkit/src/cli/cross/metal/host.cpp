// Runs a Metal function as C++: `host INPUT OUTPUT`. Each invocation of a group is a coroutine, which yields at a
// barrier and at a derivative. Requests about textures go to standard output, and are answered on standard input.

#include <metal_stdlib>

namespace shader {
#include "shader.metal"
}

#undef thread
#undef device
#undef constant
#undef kernel

#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

namespace host {

using metal::Bound;

constexpr size_t STACK_BYTES = 4 << 20;

struct Memory {
    char* bytes;
    size_t size;
};

struct Resource {
    size_t count;
    char** buffers;
    void* table;
};

Resource* resources;

// What an argument is made from, beside a `Bound` and a struct that is ready.
struct Words { const unsigned* first; };
struct Table { unsigned resource; };

template <class T> void set(T& to, Words from) { to = T(*from.first); }
void set(float& to, Words from) { to = metal::as_type<float>(*from.first); }
void set(metal::half& to, Words from) { to = metal::as_type<float>(*from.first); }
template <class T, int N> void set(metal::vec<T, N>& to, Words from) { for (int at = 0; at < N; at++) set(to[at], Words{from.first + at}); }

char* buffer(Bound at) { return at.element < resources[at.resource].count ? resources[at.resource].buffers[at.element] : nullptr; }
void set(Bound& to, Bound from) { to = from; }
template <class T> void set(T*& to, Bound from) { to = (T*)buffer(from); }
template <class T, metal::ulong N> void set(metal::array<T, N>& to, Bound from) { for (unsigned at = 0; at < N; at++) set(to[at], Bound{from.resource, at}); }

template <class Descriptor> void set(const Descriptor*& to, Table from) {
    Resource& resource = resources[from.resource];
    if (!resource.table) {
        resource.table = calloc(resource.count + 1, sizeof(Descriptor));
        for (unsigned at = 0; at < resource.count; at++) set(((Descriptor*)resource.table)[at].value, Bound{from.resource, at});
    }
    to = (Descriptor*)resource.table;
}

template <class T> void get(unsigned* to, T from) { *to = unsigned(from); }
void get(unsigned* to, float from) { *to = metal::as_type<unsigned>(from); }
void get(unsigned* to, metal::half from) { get(to, float(from)); }
template <class T, int N> void get(unsigned* to, metal::vec<T, N> from) { for (int at = 0; at < N; at++) get(to + at, from[at]); }
template <int N> void get(unsigned* to, float (&from)[N]) { for (int at = 0; at < N; at++) get(to + at, from[at]); }

template <class T> struct Argument {
    static T from(void* ready) { return *(T*)ready; }
    template <class Source> static T from(Source source) { T value; return set(value, source), value; }
};
template <class T> struct Argument<T&> {
    static T& from(void* ready) { return *(T*)ready; }
    static T& from(Bound at) { return *(T*)buffer(at); }
};

template <class Result, class... Parameters> auto caller(Result (*function)(Parameters...)) {
    return [=](auto... sources) { return function(Argument<Parameters>::from(sources)...); };
}

// Defines `call`, and how many words its INPUTS and OUTPUTS are.
#include "call.h"

struct Invocation {
    unsigned inputs[INPUTS + 1];
    // The last says whether it was discarded.
    unsigned outputs[OUTPUTS + 1];
    // What its neighbours in a quad may read.
    float shown;
    ucontext_t context;
    bool finished;
};

ucontext_t scheduler;
Invocation *group, *running;
// A helper invocation must not write, and C++ cannot hold that back.
bool ends_at_discard;

void yield() { swapcontext(&running->context, &scheduler); }

void invoke() {
    call(running->inputs, running->outputs);
    running->finished = true;
}

FILE *input, *output;

void run_group(size_t count, char* stacks) {
    for (size_t index = 0; index < count; index++) {
        group[index] = {};
        fread(group[index].inputs, sizeof(unsigned), INPUTS, input);
        ucontext_t& context = group[index].context;
        getcontext(&context);
        context.uc_stack = {stacks + index * STACK_BYTES, 0, STACK_BYTES};
        context.uc_link = &scheduler;
        makecontext(&context, invoke, 0);
    }
    for (bool any = true; any;) {
        any = false;
        for (running = group; running < group + count; running++) {
            if (!running->finished) {
                swapcontext(&scheduler, &running->context);
                any = true;
            }
        }
    }
    for (size_t index = 0; index < count; index++) {
        fwrite(group[index].outputs, sizeof(unsigned), OUTPUTS + 1, output);
    }
}

size_t next() {
    size_t number = 0;
    fread(&number, sizeof number, 1, input);
    return number;
}

}  // namespace host

void metal::threadgroup_barrier(mem_flags) { host::yield(); }

int metal::lane_in_quad() { return host::running - host::group; }

float metal::difference_in_quad(float own, int from, int to) {
    host::running->shown = own;
    host::yield();
    float difference = host::group[to].shown - host::group[from].shown;
    host::yield();
    return difference;
}

bool metal::simd_is_helper_thread() { return host::running->outputs[host::OUTPUTS]; }

void metal::discard_fragment() {
    host::running->outputs[host::OUTPUTS] = 1;
    if (host::ends_at_discard) {
        host::running->finished = true;
        host::yield();
    }
}

metal::uint4 metal::ask(const Request& request) {
    uint4 answer;
    if (write(1, &request, sizeof request) != sizeof request || read(0, &answer, sizeof answer) != sizeof answer) abort();
    return answer;
}

int main(int, char** paths) {
    using namespace host;
    input = fopen(paths[1], "rb");
    output = fopen(paths[2], "wb");
    alarm(next());
    ends_at_discard = next();
    size_t count = next();
    // One more stands for none.
    Memory* memories = (Memory*)calloc(count + 1, sizeof(Memory));
    for (Memory* memory = memories; memory < memories + count; memory++) {
        memory->size = next();
        memory->bytes = (char*)aligned_alloc(256, memory->size / 256 * 256 + 256);
        fread(memory->bytes, 1, memory->size, input);
    }
    auto next_place = [&] {
        char* bytes = memories[next()].bytes;
        return bytes + next();
    };
    for (size_t addresses = next(); addresses > 0; addresses--) {
        char** at = (char**)next_place();
        *at = next_place();
    }
    size_t resource_count = next();
    resources = (Resource*)calloc(resource_count + 1, sizeof(Resource));
    for (Resource* resource = resources; resource < resources + resource_count; resource++) {
        resource->count = next();
        resource->buffers = (char**)calloc(resource->count + 1, sizeof(char*));
        for (size_t element = 0; element < resource->count; element++) resource->buffers[element] = next_place();
    }

    size_t groups = next(), size = next();
    group = (Invocation*)aligned_alloc(alignof(Invocation), size * sizeof(Invocation));
    char* stacks = (char*)malloc(size * STACK_BYTES);
    while (groups-- > 0) run_group(size, stacks);

    for (Memory* memory = memories; memory < memories + count; memory++) {
        fwrite(&memory->bytes, sizeof memory->bytes, 1, output);
        fwrite(memory->bytes, 1, memory->size, output);
    }
    return fclose(output);
}
