// A struct takes a list of its members, however few.
// RUN: run % --in 'job=[1,[2],0]'
// RUN: run % --in 'job=[1,2,0]'

struct Wrapper { value: u32 }
struct Job { plain: u32, wrapped: Wrapper, sum: u32 }

@group(0) @binding(0) var<storage, read_write> job: Job;

@compute @workgroup_size(1)
fn main() {
    job.sum = job.plain + job.wrapped.value;
}
