// A stand-in for the part of `<metal_raytracing>` that spirkit's translations use. It is declared, but not defined.

#include <metal_stdlib>

namespace metal::raytracing {

struct instancing;
struct triangle_data;
template <class...> struct acceleration_structure {};
struct ray { ray(float3 origin, float3 direction, float nearest, float farthest); };

enum class forced_opacity { none, opaque, non_opaque };
enum class triangle_cull_mode { none, front, back };
enum class opacity_cull_mode { none, opaque, non_opaque };
enum class geometry_cull_mode { none, triangle, bounding_box };
enum class intersection_type { none, triangle, bounding_box };

struct intersection_params {
    void force_opacity(forced_opacity), accept_any_intersection(bool), set_triangle_cull_mode(triangle_cull_mode);
    void set_opacity_cull_mode(opacity_cull_mode), set_geometry_cull_mode(geometry_cull_mode);
};

#define INTERSECTION(side) \
    intersection_type get_##side##_intersection_type(); \
    uint get_##side##_user_instance_id(), get_##side##_instance_id(), get_##side##_geometry_id(), get_##side##_primitive_id(); \
    float2 get_##side##_triangle_barycentric_coord(); \
    bool is_##side##_triangle_front_facing(); \
    float3 get_##side##_ray_origin(), get_##side##_ray_direction(); \
    float4x3 get_##side##_object_to_world_transform(), get_##side##_world_to_object_transform();

template <class...> struct intersection_query {
    void reset(ray, acceleration_structure<instancing>, uint mask, intersection_params);
    bool next(), is_candidate_non_opaque_bounding_box();
    void abort(), commit_triangle_intersection(), commit_bounding_box_intersection(float);
    float get_ray_min_distance(), get_committed_distance(), get_candidate_triangle_distance();
    float3 get_world_space_ray_origin(), get_world_space_ray_direction();
    INTERSECTION(committed) INTERSECTION(candidate)
};

}  // namespace metal::raytracing
