// Runs a Metal kernel as C++: `host INPUT OUTPUT`. Each invocation is a coroutine, which yields at a barrier.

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

#include "call.h"

namespace host {

constexpr size_t STACK_BYTES = 4 << 20;
constexpr size_t BUFFERS = 31;

struct Invocation {
    metal::uint3 thread_position_in_grid, thread_position_in_threadgroup, threadgroup_position_in_grid, threadgroups_per_grid;
    unsigned thread_index_in_threadgroup;
    ucontext_t context;
    bool finished;
};

struct Memory {
    char* bytes;
    size_t size;
};

void* buffers[BUFFERS];
unsigned buffer_sizes[BUFFERS];
ucontext_t scheduler;
Invocation* running;

template <class T> struct Argument { static T from(void* at) { return *(T*)at; } };
template <class T> struct Argument<T&> { static T& from(void* at) { return *(T*)at; } };
template <class T> struct Argument<T*> { static T* from(void* at) { return (T*)at; } };

template <class... Parameters> auto caller(void (*function)(Parameters...)) {
    return [=](auto*... at) { function(Argument<Parameters>::from(at)...); };
}

void invoke() {
    Invocation& invocation = *running;
    caller(shader::KERNEL)(ARGUMENTS);
    invocation.finished = true;
}

void run_group(Invocation* all, char* stacks, metal::uint3 group, metal::uint3 groups, metal::uint3 size) {
    unsigned count = size.x * size.y * size.z;
    for (unsigned index = 0; index < count; index++) {
        metal::uint3 local(index % size.x, index / size.x % size.y, index / size.x / size.y);
        all[index] = {group * size + local, local, group, groups, index};
        ucontext_t& context = all[index].context;
        getcontext(&context);
        context.uc_stack = {stacks + index * STACK_BYTES, 0, STACK_BYTES};
        context.uc_link = &scheduler;
        makecontext(&context, invoke, 0);
    }
    for (bool any = true; any;) {
        any = false;
        for (running = all; running < all + count; running++) {
            if (!running->finished) {
                swapcontext(&scheduler, &running->context);
                any = true;
            }
        }
    }
}

FILE* input;

size_t next() {
    size_t number = -1;
    fread(&number, sizeof number, 1, input);
    return number;
}

metal::uint3 next_three() { return metal::uint3{unsigned(next()), unsigned(next()), unsigned(next())}; }

}  // namespace host

void metal::threadgroup_barrier(metal::mem_flags) { swapcontext(&host::running->context, &host::scheduler); }

int main(int, char** paths) {
    using namespace host;
    input = fopen(paths[1], "rb");
    alarm(next());
    metal::uint3 groups = next_three(), size = next_three();
    size_t count = next();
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
    if (size_t slot = next(); slot < BUFFERS) {
        buffers[slot] = buffer_sizes;
    }
    for (size_t slot; (slot = next()) < BUFFERS;) {
        buffers[slot] = next_place();
        buffer_sizes[slot] = next();
    }

    size_t invocations = size.x * size.y * size.z;
    Invocation* all = (Invocation*)aligned_alloc(alignof(Invocation), invocations * sizeof(Invocation));
    char* stacks = (char*)malloc(invocations * STACK_BYTES);
    for (size_t at = 0; at < size_t(groups.x) * groups.y * groups.z; at++) {
        metal::uint3 group(unsigned(at % groups.x), unsigned(at / groups.x % groups.y), unsigned(at / groups.x / groups.y));
        run_group(all, stacks, group, groups, size);
    }

    FILE* output = fopen(paths[2], "wb");
    for (Memory* memory = memories; memory < memories + count; memory++) {
        fwrite(&memory->bytes, sizeof memory->bytes, 1, output);
        fwrite(memory->bytes, 1, memory->size, output);
    }
    return fclose(output);
}
