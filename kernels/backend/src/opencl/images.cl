// IMAGE is the image's type, USED its coordinates, COLOR the type of a color, and READ or WRITE the call.

#ifdef READ
kernel void sample(read_only IMAGE image, sampler_t sampler, global const float4 *points,
                   global COLOR *colors, uint as_ints) {
  size_t i = get_global_id(0);
  if (as_ints)
    colors[i] = READ(image, sampler, convert_int4(points[i]).USED);
  else
    colors[i] = READ(image, sampler, points[i].USED);
}
#else
#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#endif
kernel void store(write_only IMAGE image, global const COLOR *colors) {
  int4 at = (int4)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2), 0);
  WRITE(image, at.USED, colors[(at.z * get_global_size(1) + at.y) * get_global_size(0) + at.x]);
}
#endif
