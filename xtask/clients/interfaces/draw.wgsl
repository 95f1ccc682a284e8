// Voronoi cells: each pixel is shaded by its distance to the nearest of nine hashed points.

fn point_in(cell: vec2i) -> vec2f {
    let mixed = bitcast<vec2u>(cell) * vec2(1597334673u, 3812015801u);
    return vec2f(((mixed.x ^ mixed.y) * vec2(2798796415u, 1979697957u)) >> vec2(8)) / 16777216;
}

@fragment
fn main(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let at = pixel.xy / 24;
    var nearest = 2.0;
    for (var i = 0; i < 9; i++) {
        let cell = vec2i(at) + vec2(i % 3, i / 3) - 1;
        nearest = min(nearest, distance(at, vec2f(cell) + point_in(cell)));
    }
    return vec4(nearest, nearest * nearest, 1 - nearest, 1);
}
