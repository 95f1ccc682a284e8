#version 450
// Sphere tracing with shadows: structs, calls, early returns, and loops whose lengths differ between neighbours.
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba8) writeonly uniform image2D picture;

struct Ray { vec3 origin; vec3 direction; };
struct Hit { float distance; vec3 colour; };

Hit nearer(Hit a, Hit b) {
    if (a.distance < b.distance) return a;
    return b;
}

Hit scene(vec3 p) {
    vec3 box = abs(p - vec3(1.2, 0.5, 0.0)) - 0.4;
    vec2 ring = vec2(length(p.xz + vec2(1.3, 0.0)) - 0.6, p.y - 0.25);
    Hit hit = Hit(p.y, vec3(0.7));
    hit = nearer(hit, Hit(length(p - vec3(0.0, 0.6, 0.6)) - 0.6, vec3(0.9, 0.3, 0.2)));
    hit = nearer(hit, Hit(length(max(box, 0.0)) - 0.1, vec3(0.2, 0.4, 0.9)));
    return nearer(hit, Hit(length(ring) - 0.25, vec3(0.9, 0.8, 0.2)));
}

bool trace(Ray ray, out vec3 point, out Hit hit) {
    point = ray.origin;
    for (int steps = 0; steps < 64; steps++) {
        hit = scene(point);
        if (hit.distance < 0.002) return true;
        if (hit.distance > 4.0) break;
        point += hit.distance * ray.direction;
    }
    return false;
}

vec3 normal(vec3 p) {
    vec2 e = vec2(0.01, 0.0);
    vec3 ahead = vec3(scene(p + e.xyy).distance, scene(p + e.yxy).distance, scene(p + e.yyx).distance);
    return normalize(ahead - scene(p).distance);
}

void main() {
    vec2 size = vec2(imageSize(picture));
    vec2 screen = (vec2(gl_GlobalInvocationID.xy) + 0.5 - 0.5 * size) / size.y;
    vec3 sun = normalize(vec3(0.5, 0.8, -0.4)), colour = vec3(0.6, 0.8, 1.0), point, blocked;
    Hit hit, blocker;
    if (trace(Ray(vec3(0.0, 1.6, -3.5), normalize(vec3(screen.x, -screen.y - 0.3, 1.0))), point, hit)) {
        vec3 n = normal(point);
        float light = trace(Ray(point + 0.02 * n, sun), blocked, blocker) ? 0.0 : max(dot(n, sun), 0.0);
        colour = hit.colour * (0.2 + 0.8 * light);
    }
    imageStore(picture, ivec2(gl_GlobalInvocationID.xy), vec4(colour, 1.0));
}
