#include "run/faults.h"
#include "base/random.h"

static bool is_in_effect(const wf_fault *fault, wf_time epoch, wf_time now) {
  if (now < epoch) return fault->at < 0;
  return (fault->at < 0 || now - epoch >= wf_from_seconds(fault->at)) && now - epoch < wf_from_seconds(fault->until);
}

wf_fate wf_fate_of(const wf_faults *faults, int32_t link, uint32_t path, wf_time now, uint64_t *random) {
  wf_fate fate = {0};
  for (const wf_fault *fault = faults->list; fault != faults->list + faults->count; fault++) {
    if (fault->link != link || !is_in_effect(fault, faults->epoch, now)) continue;
    switch ((wf_fault_kind)fault->kind) {
    case WF_FAULT_KIND_LOSS: fate.dropped |= wf_chance(random) < fault->value; break;
    case WF_FAULT_KIND_DUPLICATE: fate.duplicated |= wf_chance(random) < fault->value; break;
    case WF_FAULT_KIND_REORDER:
      if (wf_chance(random) < fault->value) fate.delay += wf_from_seconds(fault->delay * wf_chance(random));
      break;
    case WF_FAULT_KIND_PATH_DOWN: fate.dropped |= path == fault->value; break;
    case WF_FAULT_KIND_LINK_DOWN: fate.dropped = true; break;
    default:
      if (!fate.rate || fault->value < fate.rate) fate.rate = fault->value;
    }
  }
  return fate;
}
