// An allreduce on each type of queue pair. With no RDMA NIC, run it with: deno task vm examples/verbs.ts
import { allreduce, local, run, verbs } from "../mod.ts";

// Like "rxe0 rxe1". With none, both ranks use the first device.
const device = Deno.args.length ? Deno.args : undefined;
for (const qp of ["uc", "rc", "ud"] as const) {
  const network = local({ ranks: 2, driver: verbs({ qp, device }) });
  console.log(
    await run({ network, transport: { paths: 8 }, workload: allreduce({ size: "256KiB" }), warmup: 0, iterations: 2 }),
  );
}
