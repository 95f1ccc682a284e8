// Shaders that between them take each of the rasteriser's ways through a draw.

struct Point {
    @builtin(position) clip: vec4f,
    @location(0) color: vec4f,
    @location(1) @interpolate(flat) instance: u32,
}

@vertex fn place(@location(0) position: vec4f, @location(1) color: vec4f, @builtin(instance_index) instance: u32) -> Point {
    return Point(position + vec4f(0.125 * f32(instance % 4u), 0.0, 0.0, 0.0), color, instance);
}

@fragment fn plain(in: Point) -> @location(0) vec4f {
    return in.color;
}

@fragment fn sloped(in: Point, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    return vec4f(in.color.rg + 8.0 * fwidth(in.color.rg), f32(is_front), f32(in.instance % 3u) / 2.0);
}

@fragment fn cut(in: Point) -> @location(0) vec4f {
    if in.color.a < 0.5 { discard; }
    return in.color;
}

@fragment fn looped(in: Point) -> @location(0) vec4f {
    var color = in.color;
    for (var i = 0; i < 3 && color.r < 0.75; i++) { color += 0.125; }
    return color;
}

@fragment fn by_sample(in: Point, @builtin(sample_index) sample: u32) -> @location(0) vec4f {
    return in.color / f32(1u + sample);
}

struct Deep { @location(0) color: vec4f, @builtin(frag_depth) depth: f32 }

@fragment fn deep(in: Point) -> Deep {
    return Deep(in.color, in.color.g);
}
