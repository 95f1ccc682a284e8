// --to msl --verify gives [verified]
// --to msl gives // Needs Metal 3.0 or later.
// --to msl --profile msl24 gives error[unsupported]
#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) buffer Counts { uint count; } all[];
void main() { all[gl_WorkGroupID.y].count += 1u; }
