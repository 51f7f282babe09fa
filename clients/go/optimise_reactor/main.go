// Drives a campaign against the simulated reactor, and then models its results. Either this
// program or the server can be killed at any moment and started again: no experiment is lost, run
// twice or counted twice.
//
//	optimise_reactor LEADLINE_ADDRESS REACTOR_ADDRESS
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"leadline/reactor"
	pb "leadline/v1"
)

const campaign = "reactor-go"

// retry sends the same request until it is answered, for up to a minute.
func retry(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := invoke(ctx, method, request, reply, conn, append(options, grpc.WaitForReady(true))...)
		if code := status.Code(err); ctx.Err() != nil || (code != codes.Unavailable && code != codes.Canceled) {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func connect(address string) *grpc.ClientConn {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithUnaryInterceptor(retry))
	if err != nil {
		log.Fatal(err)
	}
	return conn
}

func settings(trial *pb.Trial) *reactor.RunRequest {
	run := &reactor.RunRequest{RunId: fmt.Sprintf("%s/%d", campaign, trial.Id)}
	for _, value := range trial.Parameters {
		switch value.Name {
		case "celsius":
			run.Celsius = value.Number
		case "minutes":
			run.Minutes = value.Number
		case "solvent":
			run.Solvent = value.Text
		}
	}
	return run
}

func optimise(ctx context.Context, campaigns pb.CampaignServiceClient, rig reactor.ReactorClient) error {
	definition := &pb.CampaignDefinition{
		Parameters: []*pb.Parameter{
			{Name: "celsius", Low: 30, High: 150, Step: 1},
			{Name: "minutes", Low: 1, High: 60, Step: 0.5},
			{Name: "solvent", Levels: []string{"toluene", "dioxane", "DMF"}},
		},
		Objectives: []*pb.Objective{{Name: "yield", Goal: "maximize"}},
		Budget:     20,
	}
	if _, err := campaigns.Create(ctx, &pb.CreateCampaignRequest{Name: campaign, Definition: definition}); err != nil {
		return err
	}
	for {
		// With a client id, asking again returns the unfinished trial instead of a new one.
		next, err := campaigns.Suggest(ctx, &pb.SuggestRequest{Campaign: campaign, ClientId: "reactor-1"})
		if err != nil || len(next.Trials) == 0 {
			return err
		}
		trial := next.Trials[0]
		measured, err := rig.Run(ctx, settings(trial))
		if err != nil {
			return err
		}
		// Telling a trial the same result again changes nothing.
		result := &pb.Result{Readings: []*pb.Reading{{Name: "yield", Value: measured.YieldPercent}}}
		if _, err := campaigns.Tell(ctx, &pb.TellRequest{Campaign: campaign, TrialId: trial.Id, Result: result}); err != nil {
			return err
		}
		fmt.Printf("trial %d gave %.1f%%\n", trial.Id, measured.YieldPercent)
	}
}

// model fits a Gaussian process to the campaign's sheet, and asks it about the best settings.
func model(ctx context.Context, campaigns pb.CampaignServiceClient, processes pb.GaussianProcessServiceClient) error {
	sheet, err := campaigns.Export(ctx, &pb.ExportTrialsRequest{Campaign: campaign})
	if err != nil {
		return err
	}
	request := &pb.FitGaussianProcessRequest{Spec: &pb.FitSpec{
		Name:      campaign,
		Data:      &pb.Data{Source: &pb.Data_File{File: &pb.File{Content: sheet.Content}}},
		Features:  []string{"celsius", "minutes", "solvent"},
		Targets:   []string{"yield"},
		RequestId: campaign + "/fit",
	}}
	// A server that is stopping answers early. The same request id then waits for the same job.
	var job *pb.Job
	for job.GetEndedAt() == 0 {
		fit, err := processes.Fit(ctx, request)
		if err != nil {
			return err
		}
		job = fit.Job
	}
	if job.Model == nil {
		return errors.New(job.ErrorMessage)
	}
	best, err := campaigns.Best(ctx, &pb.BestRequest{Campaign: campaign})
	if err != nil {
		return err
	}
	run := settings(best.Observed)
	at := &pb.Data{Source: &pb.Data_Table{Table: &pb.Table{Columns: []*pb.Column{
		{Name: "celsius", Numbers: []float64{run.Celsius}},
		{Name: "minutes", Numbers: []float64{run.Minutes}},
		{Name: "solvent", Texts: []string{run.Solvent}},
	}}}}
	predicted, err := processes.Predict(ctx, &pb.PredictRequest{Model: campaign, Data: at})
	if err != nil {
		return err
	}
	drawn, err := processes.Sample(ctx, &pb.SampleRequest{Model: campaign, Data: at, Count: 3})
	if err != nil {
		return err
	}
	fmt.Printf("best: trial %d, predicted %.1f, draws %.1f\n", best.Observed.Id,
		predicted.Outputs.Columns[0].Numbers[0], drawn.Samples.Columns[0].Numbers)
	return nil
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: optimise_reactor LEADLINE_ADDRESS REACTOR_ADDRESS")
	}
	ctx, server := context.Background(), connect(os.Args[1])
	campaigns := pb.NewCampaignServiceClient(server)
	if err := optimise(ctx, campaigns, reactor.NewReactorClient(connect(os.Args[2]))); err != nil {
		log.Fatal(err)
	}
	if err := model(ctx, campaigns, pb.NewGaussianProcessServiceClient(server)); err != nil {
		log.Fatal(err)
	}
}
