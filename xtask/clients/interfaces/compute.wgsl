// The great-circle distance from one place to many, in kilometres.

@group(0) @binding(0) var<storage, read> places: array<vec2f>;
@group(0) @binding(1) var<storage, read_write> distances: array<f32>;

const HOME = vec2(0.9, 0.2);

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let place = places[id.x];
    let halves = sin((place - HOME) / 2);
    let chord = halves.x * halves.x + cos(place.x) * cos(HOME.x) * halves.y * halves.y;
    distances[id.x] = 2 * 6371 * asin(sqrt(saturate(chord)));
}
