// Moves particles under gravity, and counts those that bounce: structs in and out, and an atomic.
//
//     spirkit run examples/particles.wgsl --in particles=@examples/particles.csv --in 'world={"gravity":[0,-10],"dt":0.5}'

struct Particle { position: vec2f, velocity: vec2f }
struct World { gravity: vec2f, dt: f32 }

@group(0) @binding(0) var<uniform> world: World;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(2) var<storage, read_write> bounces: atomic<u32>;

@compute @workgroup_size(32)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) {
        return;
    }
    var particle = particles[id.x];
    particle.velocity += world.gravity * world.dt;
    particle.position += particle.velocity * world.dt;
    if particle.position.y < 0 {
        particle.position.y *= -1;
        particle.velocity.y *= -1;
        atomicAdd(&bounces, 1);
    }
    particles[id.x] = particle;
}
