// Drives a campaign against the simulated reactor, and then models its results. Either this program
// or the server can be killed at any moment and started again: no experiment is lost, run twice or
// counted twice.
//
//   node dist/optimise_reactor.js LEADLINE_ADDRESS REACTOR_ADDRESS
import { setTimeout } from "node:timers/promises";

import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";

import { CampaignService, type Trial } from "./generated/leadline/v1/campaign_pb.js";
import { GaussianProcessService } from "./generated/leadline/v1/gaussian_process_pb.js";
import { Reactor } from "./generated/reactor_pb.js";

const campaign = "reactor-node";
// A connection that is cut during a call can come back as any of these.
const transient = [Code.Unavailable, Code.Canceled, Code.Aborted, Code.Unknown, Code.Internal];

/** Sends the same request until it is answered, for up to a minute. */
const retry: Interceptor = (send) => async (request) => {
  const deadline = Date.now() + 60_000;
  for (;;) {
    try {
      return await send(request);
    } catch (error) {
      if (!transient.includes(ConnectError.from(error).code) || Date.now() > deadline) throw error;
      await setTimeout(100);
    }
  }
};

const connect = (address: string) =>
  createGrpcTransport({ baseUrl: `http://${address}`, interceptors: [retry] });

function settings({ id, parameters }: Trial) {
  const values = Object.fromEntries(parameters.map((value) => [value.name, value]));
  return {
    runId: `${campaign}/${id}`,
    celsius: values.celsius.number,
    minutes: values.minutes.number,
    solvent: values.solvent.text,
  };
}

if (process.argv.length !== 4) {
  console.error("usage: optimise_reactor LEADLINE_ADDRESS REACTOR_ADDRESS");
  process.exit(2);
}
const server = connect(process.argv[2]);
const campaigns = createClient(CampaignService, server);
const processes = createClient(GaussianProcessService, server);
const reactor = createClient(Reactor, connect(process.argv[3]));

await campaigns.create({
  name: campaign,
  definition: {
    parameters: [
      { name: "celsius", low: 30, high: 150, step: 1 },
      { name: "minutes", low: 1, high: 60, step: 0.5 },
      { name: "solvent", levels: ["toluene", "dioxane", "DMF"] },
    ],
    objectives: [{ name: "yield", goal: "maximize" }],
    budget: 20,
  },
});
for (;;) {
  // With a client id, asking again returns the unfinished trial instead of a new one.
  const [trial] = (await campaigns.suggest({ campaign, clientId: "reactor-1" })).trials;
  if (!trial) break;
  const { yieldPercent } = await reactor.run(settings(trial));
  // Telling a trial the same result again changes nothing.
  const readings = [{ name: "yield", value: yieldPercent }];
  await campaigns.tell({ campaign, trialId: trial.id, result: { readings } });
  console.log(`trial ${trial.id} gave ${yieldPercent.toFixed(1)}%`);
}

const { content } = await campaigns.export({ campaign });
const spec = {
  name: campaign,
  data: { source: { case: "file" as const, value: { content } } },
  features: ["celsius", "minutes", "solvent"],
  targets: ["yield"],
  requestId: `${campaign}/fit`,
};
// A server that is stopping answers early. The same request id then waits for the same job.
let job;
while (!job?.endedAt) ({ job } = await processes.fit({ spec }));
const { observed } = await campaigns.best({ campaign });
if (!job.model || !observed) throw new Error(job.errorMessage);

const best = settings(observed);
const columns = [
  { name: "celsius", numbers: [best.celsius] },
  { name: "minutes", numbers: [best.minutes] },
  { name: "solvent", texts: [best.solvent] },
];
const at = { model: campaign, data: { source: { case: "table" as const, value: { columns } } } };
const { outputs } = await processes.predict(at);
const { samples } = await processes.sample({ ...at, count: 3 });
console.log(
  `best: trial ${observed.id}, predicted ${outputs?.columns[0].numbers}, draws ${samples?.columns[0].numbers.join(" ")}`,
);
