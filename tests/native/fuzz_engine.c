// Each four bytes of input decide the fate of one real packet. A changed packet is sealed again, so that it gets past
// the check, and into the code that must not trust it.
#include "wired.h"
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
  bool forged = false;
  wired_open();
  for (wire_packet packet; wired_next(&packet);) {
    bool dropped = false;
    for (bool more = true; more && size >= 4; input += 4, size -= 4) {
      uint32_t kind = input[0] % 8, at = input[1] % (input[2] & 1 ? WF_HEADER_SIZE : 256);
      more = input[0] & 8;
      if (kind == 0) dropped = true;
      if (kind == 1) wired_deliver(&packet);
      if (kind == 2) packet.bytes[at] = input[3];
      if (kind == 3) packet.bytes[at] += (int8_t)input[3] / 16;
      if (kind == 4) packet.size = (input[1] << 8 | input[3]) % (PACKET_SIZE + 1);
      forged |= kind >= 2 && kind <= 4;
      if (((wf_header *)packet.bytes)->frames <= WF_MAX_FRAME_BYTES - 8)
        wf_seal(packet.bytes, packet.size, KEY, packet.to);
    }
    if (!dropped) wired_deliver(&packet);
  }
  // Loss and duplication alone may delay the end, but an end must be right.
  if (!forged && ends[0].completed + ends[1].completed == 4 * MESSAGES && !wired_all_right()) abort();
  wired_close();
  return 0;
}
