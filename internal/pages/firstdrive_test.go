package pages

import "testing"

func TestTheBrokersAddressHasNoPassword(t *testing.T) {
	t.Parallel()
	for urls, want := range map[string]string{
		"nats://0.0.0.0:4222":                          "nats://site.example.org:4222",
		"nats://[::]:4222":                             "nats://site.example.org:4222",
		"localhost:4223":                               "nats://site.example.org:4223",
		"tls://user:secret@a.example.org:1,tls://b:2":  "tls://a.example.org:1",
		"nats://secret,more-secret@a.example.org:4222": "URL",
		"nats://user:secret/more@a.example.org:4222":   "URL",
	} {
		if got := brokerAddress(urls, "site.example.org"); got != want {
			t.Errorf("%s gives %s, and not %s", urls, got, want)
		}
	}
}
