package leadline.example;

import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import leadline.v1.BestRequest;
import leadline.v1.CampaignDefinition;
import leadline.v1.CampaignServiceGrpc;
import leadline.v1.Column;
import leadline.v1.CreateCampaignRequest;
import leadline.v1.Data;
import leadline.v1.ExportTrialsRequest;
import leadline.v1.File;
import leadline.v1.FitGaussianProcessRequest;
import leadline.v1.FitSpec;
import leadline.v1.GaussianProcessServiceGrpc;
import leadline.v1.Job;
import leadline.v1.Objective;
import leadline.v1.Parameter;
import leadline.v1.PredictRequest;
import leadline.v1.Reading;
import leadline.v1.Result;
import leadline.v1.SampleRequest;
import leadline.v1.SuggestRequest;
import leadline.v1.Table;
import leadline.v1.TellRequest;
import leadline.v1.Trial;
import leadline.v1.Value;
import reactor.ReactorGrpc;
import reactor.RunRequest;

/**
 * Drives a campaign against the simulated reactor, and then models its results. Either this program
 * or the server can be killed at any moment and started again: no experiment is lost, run twice or
 * counted twice.
 */
public final class OptimiseReactor {
  private static final String CAMPAIGN = "reactor-java";
  // A connection that is cut during a write can also come back as UNKNOWN or INTERNAL.
  private static final List<Status.Code> PASSING =
      List.of(
          Status.Code.UNAVAILABLE,
          Status.Code.CANCELLED,
          Status.Code.UNKNOWN,
          Status.Code.INTERNAL);

  private OptimiseReactor() {}

  /** Takes the addresses of Leadline and of the reactor. */
  public static void main(String[] args) throws InterruptedException {
    if (args.length != 2) {
      System.err.println("usage: OptimiseReactor LEADLINE_ADDRESS REACTOR_ADDRESS");
      System.exit(2);
    }
    ManagedChannel server = connect(args[0]);
    optimise(server, connect(args[1]));
    model(server);
  }

  private static ManagedChannel connect(String address) {
    return Grpc.newChannelBuilder(address, InsecureChannelCredentials.create()).build();
  }

  /** Sends the same request until it is answered, for up to a minute. */
  private static <Q, R> R call(Function<Q, R> method, Q request) throws InterruptedException {
    Instant deadline = Instant.now().plusSeconds(60);
    while (true) {
      try {
        return method.apply(request);
      } catch (StatusRuntimeException failure) {
        boolean passing = PASSING.contains(failure.getStatus().getCode());
        if (!passing || Instant.now().isAfter(deadline)) {
          throw failure;
        }
        Thread.sleep(100);
      }
    }
  }

  private static RunRequest settings(Trial trial) {
    var run = RunRequest.newBuilder().setRunId(CAMPAIGN + "/" + trial.getId());
    for (Value value : trial.getParametersList()) {
      switch (value.getName()) {
        case "celsius" -> run.setCelsius(value.getNumber());
        case "minutes" -> run.setMinutes(value.getNumber());
        default -> run.setSolvent(value.getText());
      }
    }
    return run.build();
  }

  private static CreateCampaignRequest creation() {
    List<String> solvents = List.of("toluene", "dioxane", "DMF");
    var definition = CampaignDefinition.newBuilder().setBudget(20);
    definition
        .addParameters(Parameter.newBuilder().setName("celsius").setLow(30).setHigh(150).setStep(1))
        .addParameters(Parameter.newBuilder().setName("minutes").setLow(1).setHigh(60).setStep(0.5))
        .addParameters(Parameter.newBuilder().setName("solvent").addAllLevels(solvents))
        .addObjectives(Objective.newBuilder().setName("yield").setGoal("maximize"));
    return CreateCampaignRequest.newBuilder().setName(CAMPAIGN).setDefinition(definition).build();
  }

  private static void optimise(ManagedChannel server, ManagedChannel rig)
      throws InterruptedException {
    var campaigns = CampaignServiceGrpc.newBlockingStub(server);
    var reactor = ReactorGrpc.newBlockingStub(rig);
    call(campaigns::create, creation());
    // With a client id, asking again returns the unfinished trial instead of a new one.
    var ask = SuggestRequest.newBuilder().setCampaign(CAMPAIGN).setClientId("reactor-1").build();
    List<Trial> next;
    while (!(next = call(campaigns::suggest, ask).getTrialsList()).isEmpty()) {
      Trial trial = next.get(0);
      double measured = call(reactor::run, settings(trial)).getYieldPercent();
      // Telling a trial the same result again changes nothing.
      var reading = Reading.newBuilder().setName("yield").setValue(measured);
      var tell = TellRequest.newBuilder().setCampaign(CAMPAIGN).setTrialId(trial.getId());
      call(campaigns::tell, tell.setResult(Result.newBuilder().addReadings(reading)).build());
      System.out.printf(Locale.ROOT, "trial %d gave %.1f%%%n", trial.getId(), measured);
    }
  }

  /** Fits a Gaussian process to the campaign's sheet, and asks it about the best settings. */
  private static void model(ManagedChannel server) throws InterruptedException {
    var campaigns = CampaignServiceGrpc.newBlockingStub(server);
    var processes = GaussianProcessServiceGrpc.newBlockingStub(server);
    var export = ExportTrialsRequest.newBuilder().setCampaign(CAMPAIGN).build();
    var sheet = File.newBuilder().setContent(call(campaigns::export, export).getContent());
    var spec = FitSpec.newBuilder().setName(CAMPAIGN).setRequestId(CAMPAIGN + "/fit");
    spec.setData(Data.newBuilder().setFile(sheet))
        .addAllFeatures(List.of("celsius", "minutes", "solvent"))
        .addTargets("yield");
    var fit = FitGaussianProcessRequest.newBuilder().setSpec(spec).build();
    // A server that is stopping answers early. The same request id then waits for the same job.
    Job job;
    do {
      job = call(processes::fit, fit).getJob();
    } while (job.getEndedAt() == 0);
    if (!job.hasModel()) {
      throw new IllegalStateException(job.getErrorMessage());
    }

    var best = call(campaigns::best, BestRequest.newBuilder().setCampaign(CAMPAIGN).build());
    RunRequest run = settings(best.getObserved());
    var row =
        Table.newBuilder()
            .addColumns(Column.newBuilder().setName("celsius").addNumbers(run.getCelsius()))
            .addColumns(Column.newBuilder().setName("minutes").addNumbers(run.getMinutes()))
            .addColumns(Column.newBuilder().setName("solvent").addTexts(run.getSolvent()));
    var at = Data.newBuilder().setTable(row);
    var predict = PredictRequest.newBuilder().setModel(CAMPAIGN).setData(at).build();
    var sample = SampleRequest.newBuilder().setModel(CAMPAIGN).setData(at).setCount(3).build();
    System.out.printf(
        "best: trial %d, predicted %s, draws %s%n",
        best.getObserved().getId(),
        call(processes::predict, predict).getOutputs().getColumns(0).getNumbers(0),
        call(processes::sample, sample).getSamples().getColumns(0).getNumbersList());
  }
}
