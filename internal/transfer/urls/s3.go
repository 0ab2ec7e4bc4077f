package urls

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// signatureLife must cover the wait behind the other files that were signed at the same time.
	signatureLife = 24 * time.Hour
	usualRegion   = "us-east-1"
	maxKeyBytes   = 16 << 10
)

// sign gives each file a URL that allows one kind of request for that one object. It asks nobody anything.
func sign(task *wire.URLTask, now time.Time) error {
	keys, err := readKeys(task.Keys)
	if err != nil {
		return Failed(task.Files[0], task.Upload, err)
	}
	for _, file := range task.Files {
		if file.Signed, err = presign(job.URL(file.Url), task.Upload, keys, task.Keys.Region, now); err != nil {
			return Failed(file, task.Upload, err)
		}
	}
	return nil
}

func readKeys(files *wire.BucketKeys) (keys credentials.Credentials, _ error) {
	var failures [3]error
	keys.AccessKeyID, failures[0] = readKey(files.GetIdFile(), "aws_access_key_id_file")
	keys.SecretAccessKey, failures[1] = readKey(files.GetSecretFile(), "aws_secret_access_key_file")
	if files.GetTokenFile() != "" {
		keys.SessionToken, failures[2] = readKey(files.TokenFile, "EC2SessionToken")
	}
	return keys, cmp.Or(failures[:]...)
}

func readKey(name, command string) (string, error) {
	if name == "" {
		return "", fmt.Errorf("the job has no %s: %w", command, syscall.EINVAL)
	}
	text, err := readStart(name, maxKeyBytes)
	if err != nil {
		return "", fmt.Errorf("%s, on the access point: %w", command, err)
	}
	key := strings.TrimSpace(text)
	if key == "" || len(text) >= maxKeyBytes || strings.ContainsFunc(key, unicode.IsSpace) {
		return "", fmt.Errorf("%s, the %s, must hold the key and nothing else: %w", name, command, syscall.EINVAL)
	}
	return key, nil
}

// An object is where a request for an s3:// or gs:// URL goes.
type object struct{ host, path, region string }

// locate reads s3://BUCKET/KEY, gs://BUCKET/KEY, or s3://HOST/PATH. A host is told by its dot or its port.
func locate(address job.URL, region string) (object, error) {
	host, key, _ := strings.Cut(address.Rest(), "/")
	if host == "" || key == "" || strings.HasSuffix(key, "/") || strings.ContainsAny(host, "@?# ") {
		return object{}, fmt.Errorf("it must name one object, as in s3://HOST/BUCKET/KEY: %w", syscall.EINVAL)
	}
	isBucket := !strings.ContainsAny(host, ".:")
	switch {
	case address.Method() == "gs":
		host, key = "storage.googleapis.com", host+"/"+key
	case isBucket && region == "":
		host += ".s3.amazonaws.com"
	case isBucket:
		host += ".s3." + region + ".amazonaws.com"
	}
	return object{strings.TrimSuffix(host, ":443"), "/" + key, cmp.Or(regionIn(host), region, usualRegion)}, nil
}

// regionIn returns the region that the name of one of Amazon's hosts gives, or "".
func regionIn(host string) string {
	name, amazon := strings.CutSuffix(strings.TrimSuffix(host, ".cn"), ".amazonaws.com")
	region := strings.TrimPrefix(name[strings.LastIndexByte(name, '.')+1:], "s3-")
	if !amazon || strings.Count(region, "-") < 2 {
		return ""
	}
	return region
}

func presign(address job.URL, upload bool, keys credentials.Credentials, region string, now time.Time) (string, error) {
	at, err := locate(address, region)
	if err != nil {
		return "", err
	}
	request := &http.Request{Method: http.MethodGet, Header: http.Header{}, URL: &url.URL{
		Scheme: "https", Host: at.host, Path: at.path,
		// S3 signs a path with all but the slashes and the unreserved characters encoded.
		RawPath:  strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(at.path)),
		RawQuery: "X-Amz-Expires=" + strconv.Itoa(int(signatureLife.Seconds())),
	}}
	if upload {
		request.Method = http.MethodPut
	}
	err = sigv4.New(func(options *v4.SignerOptions) { options.DisableDoublePathEscape = true }).SignRequest(&sigv4.SignRequestInput{
		Request: request, Credentials: keys, Service: "s3", Region: at.region, Time: now, SignatureType: v4.SignatureTypeQueryString,
	})
	return request.URL.String(), err
}
