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
