// Times a plain loop over Coraza, for benchmarks/verdicts.py.
//
// Usage: coraza RULES REQUESTS
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"time"

	"github.com/corazawaf/coraza/v3"
	"github.com/corazawaf/coraza/v3/types"
)

// Byte slices are Base64 in the file, since traffic need not be UTF-8.
type exchange struct {
	Client, Server           []byte
	ClientPort, ServerPort   int
	Method, URI, Version     []byte
	Headers, ResponseHeaders [][2][]byte
	Body, ResponseBody       []byte
	Status                   int
}

// The public interface does not tell what DetectionOnly would have blocked.
type detecting interface{ IsDetectionOnlyInterrupted() bool }

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: coraza RULES REQUESTS")
	}
	waf, err := coraza.NewWAF(coraza.NewWAFConfig().WithDirectivesFromFile(os.Args[1]))
	check(err)
	text, err := os.ReadFile(os.Args[2])
	check(err)
	var exchanges []exchange
	check(json.Unmarshal(text, &exchanges))

	blocked := make([]bool, len(exchanges))
	start := time.Now()
	for index := range exchanges {
		tx := waf.NewTransaction()
		check(inspect(tx, &exchanges[index]))
		tx.ProcessLogging()
		blocked[index] = tx.IsInterrupted() || tx.(detecting).IsDetectionOnlyInterrupted()
		check(tx.Close())
	}
	result := map[string]any{"seconds": time.Since(start).Seconds(), "blocked": blocked}
	check(json.NewEncoder(os.Stdout).Encode(result))
}

// inspect runs phases 1 to 4, up to an interruption.
func inspect(tx types.Transaction, e *exchange) error {
	tx.ProcessConnection(string(e.Client), e.ClientPort, string(e.Server), e.ServerPort)
	tx.ProcessURI(string(e.URI), string(e.Method), string(e.Version))
	for _, header := range e.Headers {
		tx.AddRequestHeader(string(header[0]), string(header[1]))
	}
	if tx.ProcessRequestHeaders() != nil {
		return nil
	}
	if stop, _, err := tx.WriteRequestBody(e.Body); stop != nil || err != nil {
		return err
	}
	if stop, err := tx.ProcessRequestBody(); stop != nil || err != nil {
		return err
	}
	for _, header := range e.ResponseHeaders {
		tx.AddResponseHeader(string(header[0]), string(header[1]))
	}
	if tx.ProcessResponseHeaders(e.Status, string(e.Version)) != nil {
		return nil
	}
	_, _, writeErr := tx.WriteResponseBody(e.ResponseBody)
	_, err := tx.ProcessResponseBody()
	return errors.Join(writeErr, err)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
