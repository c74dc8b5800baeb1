import { emulate, leafSpine, local, sim, star, udp, verbs, xdp } from "../mod.ts";
import { conformance } from "./conformance.ts";
import { lacksRoot } from "./support.ts";

const fabric = (hosts, mtu) => leafSpine({ leaves: hosts, spines: 2, hostsPerLeaf: 1, mtu });

conformance("sim", { network: (ranks) => sim(fabric(ranks, 4124), { payload: true }) });
conformance("sim as udp", { network: (ranks) => sim(fabric(ranks, 1500), { payload: true, driver: udp() }) });
conformance("sim as verbs", {
  network: (ranks) => sim(fabric(ranks, 4200), { payload: true, driver: verbs() }),
  placing: true,
  simulated: true,
});
conformance("udp", { network: (ranks) => local({ ranks }) });
conformance("udp over IPv6", { network: (ranks) => local({ ranks, driver: udp({ family: "ipv6", mtu: 1500 }) }) });
conformance("udp without offload", {
  network: (ranks) => local({ ranks, driver: udp({ offload: false, mtu: 9000 }) }),
});
conformance("udp across spines", { network: (ranks) => emulate(fabric(ranks, 9000)) });
conformance("xdp", { network: (ranks) => emulate(fabric(ranks, 9000), { driver: xdp() }) }, { ignore: lacksRoot });
conformance("xdp over IPv6", {
  network: (hosts) => emulate(star({ hosts, mtu: 1500 }), { driver: xdp({ family: "ipv6" }) }),
}, { ignore: lacksRoot });
