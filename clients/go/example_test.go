package upkeep_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	upkeep "github.com/upkeep/upkeep/clients/go"
	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
)

// This runs a step on the target web-1, and waits for its end.
func Example() {
	ctx := context.Background()
	client, err := upkeep.Dial(os.Getenv("UPKEEP_ADDR"), os.Getenv("UPKEEP_TOKEN"), upkeep.WithRetry(30*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	sleep := &pb.Step{Action: &pb.Step_Sleep{Sleep: &pb.Sleep{Duration: durationpb.New(100 * time.Millisecond)}}}
	operation := &pb.Operation{Name: "nap", Spec: &pb.OperationSpec{Target: "web-1", Steps: []*pb.Step{sleep}}}
	if _, err := client.CreateOperation(ctx, &pb.CreateOperationRequest{Operation: operation}); err != nil {
		log.Fatal(upkeep.Reason(err), ": ", err)
	}
	err = client.Until(ctx, &pb.WatchRequest{Name: "nap"}, func(ctx context.Context) (done bool, err error) {
		operation, err = client.GetOperation(ctx, &pb.GetOperationRequest{Name: "nap"})
		return operation.GetStatus().GetEndTime() != nil, err
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(operation.GetStatus().GetState())
	_ = client.Close()
}

func ExampleClient_Follow() {
	client, err := upkeep.Dial(upkeep.DefaultAddr, os.Getenv("UPKEEP_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	for reply, err := range client.Follow(context.Background(), &pb.WatchRequest{Kinds: []string{"Rollout"}}) {
		if err != nil {
			log.Fatal(err)
		}
		if event := reply.GetEvent(); event != nil {
			fmt.Println(event.GetName(), event.GetType())
		}
	}
}

func ExampleClient_TakePermit() {
	ctx := context.Background()
	client, err := upkeep.Dial(upkeep.DefaultAddr, os.Getenv("UPKEEP_TOKEN"), upkeep.WithRetry(30*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	request := &pb.AcquirePermitRequest{Target: "web-1", Ttl: durationpb.New(30 * time.Minute), Reason: "firmware"}
	permit, err := client.TakePermit(ctx, request, func(why *pb.Explanation) { log.Print(why.GetSummary()) })
	if err != nil {
		log.Fatal(err)
	}
	working, done := context.WithCancel(ctx)
	go func() {
		if err := permit.KeepAlive(working); err != nil {
			log.Print("the permit was lost: ", err)
		}
	}()
	failure := exec.CommandContext(ctx, "flash-firmware", "web-1").Run()
	done()
	if failure != nil {
		err = permit.Fail(ctx, failure.Error())
	} else {
		err = permit.Release(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
}
