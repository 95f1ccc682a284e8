// FAIL: val % -D WIDE
@compute @workgroup_size(1) fn main() {
#ifdef WIDE
#endif
}
