// --to glsl --target-env vulkan1.2 --verify gives rayQueryProceedEXT(query)
// --to hlsl --target-env vulkan1.2 --profile sm65 gives query.CommittedRayT()
// --to hlsl --target-env vulkan1.2 --profile sm64 gives error[unsupported]: spirkit does not write ray queries
// --to msl --target-env vulkan1.2 --verify gives query.get_committed_distance()
// --to wgsl --target-env vulkan1.2 gives error[unsupported]: spirkit does not write ray queries
#version 460
#extension GL_EXT_ray_query : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Result { float reach; };
void main() {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 0xff, vec3(0.0), 0.1, vec3(1.0, 0.0, 0.0), 100.0);
    while (rayQueryProceedEXT(query)) {}
    reach = rayQueryGetIntersectionTEXT(query, true);
}
