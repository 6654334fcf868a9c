package redact

import (
	"encoding/json"
	"strings"
	"testing"
)

// In each form, § is a password.
var commandForms = []string{
	"mysql -u root -p§ db", "/usr/bin/mysqldump -h db -p'§' app", `mysql -e "select 1; select 2" -p§`, "mariadb -p§",
	"docker exec -it mysql mysql -uroot -p§", "mysql.exe -p§", "mysql -u root \\\n  -p§", "7z x -p§ a.7z",
	"sshpass -p § ssh -p 22 host", "sshpass -p§ scp -p a b", `sshpass -P prompt -p "§" ssh host`,
	"docker login -u me -p § ghcr.io", "podman login -p=§", "helm registry login r -p §", "az login -u me -p §",
	"docker ps; docker login -p §", "redis-cli -h db -a § ping", "mongosh -u me -p §", "ldapsearch -x -w § uid=a",
	"sqlcmd -S db -P §", "mosquitto_pub -p 1883 -P §", "unzip -P § a.zip", "ssh-keygen -N '§'", "keytool -storepass §",
	`["mysql","-u","root","-p§"]`, `[ 'docker', 'login', '-p', '§' ]`, "[\n  'sshpass',\n  '-p',\n  '§'\n]",
}

func TestPasswordsOnACommandLine(t *testing.T) {
	for _, form := range commandForms {
		for _, secret := range []string{"letters", "p@ss;w" + fake(5), "123456"} {
			in, want := strings.ReplaceAll(form, "§", secret), strings.ReplaceAll(form, "§", mark)
			checkNested(t, builtin, in, want)
			if got, err := builtin.JSON([]byte(in)); json.Valid([]byte(in)) && string(got) != want {
				t.Errorf("%s gave %s, %v", in, got, err)
			}
		}
	}
	for _, text := range []string{
		"docker run -p 80:80 nginx", "mkdir -p a/b", "ssh -p 22 host", "mysql -u root -p app", "mysql -P3306", "psql -p 5432",
		"docker run --name mysql -p3306:3306 mysql", "docker run -d mongo -p 27017:27017", "find /var/lib/mysql -print",
		"find . -name mysql -prune", "mysql app; mkdir -pv a", "mysql app && cp -pr a b", "mysql app\nmkdir -pv a",
		"sshpass -e ssh -p 22 host", "sshpass -f file ssh -p 22 host", "docker login ghcr.io | tee -p log", "redis-cli -p 6379",
		`docker login -p "$MY_PASSWORD"`, "docker login -p is insecure", "docker compose -p app up", "ssh-keygen -N '' -f key",
		"docker run --name login -p 8080 app",
	} {
		checkNested(t, builtin, text, text)
	}
}

func TestAWordPairedWithALabel(t *testing.T) {
	for _, form := range []string{
		`['x-api-key', '§']`, `[["x-api-key","§"]]`, `["password", "§"]`, `headers.set('Authorization', 'Bearer §')`,
		`["Host", "a.example", "X-Auth-Token", "§", "Accept", "*/*"]`, "[\n  \"token\",\n  \"§\"\n]",
	} {
		for _, secret := range []string{"word", "correct-horse", "123456"} {
			in, want := strings.ReplaceAll(form, "§", secret), strings.ReplaceAll(form, "§", mark)
			checkNested(t, builtin, in, want)
			if got, err := builtin.JSON([]byte(in)); json.Valid([]byte(in)) && string(got) != want {
				t.Errorf("%s gave %s, %v", in, got, err)
			}
		}
	}
	for _, text := range []string{
		`["apiKey", "baseUrl"]`, `["token", "password"]`, `["x-api-key", "x-request-id", "accept"]`,
		`["token", "oauth", "none"]`, `["authorization", "content-type"]`, `["API_KEY", "HOME_DIR"]`,
	} {
		checkNested(t, builtin, text, text)
		if got, err := builtin.JSON([]byte(text)); string(got) != text {
			t.Errorf("%s gave %s, %v", text, got, err)
		}
	}
}
