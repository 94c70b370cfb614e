"""Texts that hold a secret, and texts that only look as if they did."""

# Each «secret» must go, and all else must stay.
SECRETS = r'''
DB_PASSWORD=«hunter2hunter2»
export API_KEY=«abcdefgh»
password: «MySecret123»
const apiKey =⏎  "«a8f3k29dk3ls02kd»";
  apiKey:⏎    "«a8f3k29dk3ls02kd»",
API_KEY = (⏎    "«a8f3k29dk3ls02kd»"⏎)
define('DB_PASSWORD', '«a8f3k29dk3ls02kd»');
System.setProperty("db.password", "«a8f3k29dk3ls02kd»");
#define API_KEY "«a8f3k29dk3ls02kd»"
password:«a8f3k29dk3ls02kd»
_auth=«a8f3k29dk3ls02kd»
{"auth": "«a8f3k29dk3ls02kd»"}
POSTGRES_PASSWORD: «MySecret123»
mysql --password=«MySecret123»
PGPASSWORD=«hunter2» psql -h db
+ MY_TOKEN=«s3cr3tValue991»
DB_PASSWORD="«Tr0b$dor&3xyzzy»"
DB_PASSWORD=«Tr0b$dor&3;xy#zzy!»
DB_PASSWORD='«this is my passphrase»'
DB_PASSWORD=«correct horse battery»
AUTH_TOKEN=«Zk3mQ9xT7vB2»; make deploy
DB_PASS=«p@ss(w0rd»
SMTP_PASSWORD='«it'\''s a 9ood one»'
STRIPE_KEY=«rk9live4abcdef»
SECRET_KEY_BASE=«0f3a9c1e7b5d2468»
API_KEY_PROD=«Zk3mQ9xT7vB2»
ADMIN_PASSWORD='«$2b$12$KIXQeYz0n8Wm1»'
SIGNING_KEY="«first part⏎second part»"
docker run -e POSTGRES_PASSWORD=«mysecretpassword» postgres
ENV API_TOKEN «a8f5f167f44f4964»
echo "db_password: \"«correct horse battery»\"" >c.yaml
echo "DB_PASSWORD=\"«Tr0b\$dor&3xyzzy»\"" >e
printf 'A=1\nDB_PASSWORD=«hunter2hunter2»\nB=2'
db_password: "«correct horse battery»"
db_password: «correct horse battery»
+  password: «swordfish»
password: «hunter2»
password: '«don''t tell 4nyone»'
  client_secret: «correct-horse-battery»
  POSTGRES_PASSWORD: «topsecret»
api_key: «AbCdEfGhIjKlMnOpQr»  # for staging
private_key: |⏎  «first line⏎  second line»⏎next: 1
+  password: >-⏎+    «first line⏎+    second line»⏎+  user: me
- name: DB_PASSWORD⏎  value: «hunter2hunter2»
aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG/bPxRfiCY»
password = «hunter2hunter2»
spring.datasource.password=«swordfish»
//registry.example.com/:_authToken=«0a1b2c3d-4e5f-6071»
{"password": "«correct horse battery»", "user": "me"}
{"apiKey":"«a\"b\\c 12345»","n":1}
{'access_token': '«ya29.a0AfH6SMBx»'}
{"Authorization": "«Basic dXNlcjpwYXNzMTIz»"}
password = "«Correct Horse Battery Staple»"
password = "«pässwörd geheim»"
secret = "«super-secret-password»"
SECRET_KEY = '«django-insecure-)x$8(v&k=2%r»'
password: str = "«hunter2hunter2»"
const apiToken: string = '«9f8e7d6c5b4a»';
const password = `«hunter2 hunter2»`;
token := "«9f8e7d6c5b4a»"
'password' => '«hunter2hunter2»',
os.environ["API_KEY"] = "«9f8e7d6c5b4a»"
token = login(user="me", password="«hunter2hunter2»")
secret = """«first line⏎second line»"""
password = "«cut off before its 9uote»
<password>«hunter2 hunter2»</password>
Server=db;Password=«Sw0rd!fish»;Database=app
GET /items?access_token=«9f8e7d6c5b4a»&page=2
login --password «hunter2hunter2» --user me
login --api-key=«9f8e7d6c5b4a»
curl -s -u deploy:«hunter2hunter2» https://example.com
curl --user 'me@example.com:«swordfish»' https://example.com
machine example.com login me password «swordfish»
+machine example.com⏎+  login me⏎+  password «swordfish»
X-Api-Key: «9f8e7d6c5b4a»
Authorization: Token «9f8e7d6c5b4a»
Authorization: Bearer «opaque-access-value»
sent Bearer «mF_9.B5f-4.1JqM» to it
postgres://me:«hunter2»@db/app
␛[32mDB_PASSWORD=«hunter2hunter2»␛[0m
DB_PASSWORD=«hunter2hunter2»⏎connecting with «hunter2hunter2»
'''

READABLE = r"""
token = self.oauth2_token
{"password": "Password is too short"}
Add Bearer authentication
fields = ["password", "sha256_of_email"]
#define MAX_TOKEN 0x7fffffff
token:refresh_v2
secret:⏎  "database-01": true
auth = oauth2_session
author: Jane Doe 1990
Use bearer token-based access, or Bearer authentication.
Authorization: Bearer YOUR_ACCESS_TOKEN
Authorization: Bearer $GITHUB_TOKEN
headers = {"Authorization": f"Bearer {token}"}
headers["Authorization"] = "Bearer " + token
token = oauth2_token
request.headers["Authorization"] = f"Bearer {tokens.access_token}"
token = `${scheme}:${user2}`
TOKEN=`cat token2.txt`
_token = r"[A-Za-z0-9_]+"
private_key: Ed25519PrivateKey | None
META_KEY = "io.example.protocol/subscriptionId"
if(n.password){n.password=null;let t=z(8),this.flowKey=!1,this.level=0}
getByRole('textbox', { name: 'Password' }).press('Enter2');
<input type="password">Confirm2024</input>
token = tokens[index2]
token = self.read_token()
token = base64.b64encode(raw).decode()
token = await getOAuth2Token(user)
token = response2.json()["access_token"]
token := cfg.S3Token
let token = &self.oauth2_token;
$token = $this->oauth2Token;
const apiKey = process.env.API_KEY_V2;
const token = session?.user?.token ?? null;
password = given_word
password = password1
password = form.cleaned_data.get("password2")
password = input("Password: ") or "anonymous"
password = getpass.getpass('Password: ')
secret = hashlib.sha256(data).hexdigest()
connect(user=user, password=password, token=access_token)
connect(password=settings.DB2_PASSWORD)
Client(API_KEY=settings.API_KEY)
SECRET_KEY=os.environ["SECRET_KEY"]
SECRET_KEY = env("SECRET_KEY")
url = base + "?token=" + token + "&page=2"
url = f"{base}?token={token}&page=2"
print("password=%s" % masked)
if password == other_value2:
def login(password: str, token: Optional[str] = None) -> AccessToken:
password: SecretStr
token: OAuth2Token
  password: hashedPassword,
  credentials: 'same-origin',
    password: the password to log in with
{"password": "must be at least 8 characters"}
{"password": "This field is required.", "token": "Token has expired"}
{"password": "Enter your password", "api_key": "Invalid API key"}
{"password": "password is too short"}
{"password": "Password", "confirmPassword": "Confirm password"}
{"password": null, "token": true, "secret": ""}
{"token_type": "urn:example:jwt2", "max_tokens": 12345678, "input_tokens": 87654321}
{"password": {"type": "string", "minLength": 12}}
ERROR_PASSWORD = "Password is too short"
ACCESS_TOKEN = "access_token"
API_KEY = "OPENAI_API_KEY"
api_key_env = "SERVICE2_KEY"
token_url = "https://example.com/oauth2/token"
secret_name: prod-db-2024
cache_key = "user_12345678"
sort_key = "created_at"
key = "something"
eos_token = "<|endoftext|>"
API_KEY=${API_KEY}
API_KEY="$SERVICE_KEY"
TOKEN=$(cat token.txt)
API_KEY=<your key>
API_KEY=your_api_key_here
DB_PASSWORD=
DB_PASSWORD=********
DB_PASSWORD=[REDACTED]
PASSWORD_FILE=/run/secrets/db1
PWD=/home/me/project2
token: ${{ secrets.GITHUB_TOKEN }}
password: "{{ vault_db_password }}"
postgres://me:${DB_PASSWORD}@db/app
arn:aws:secretsmanager:eu-west-1:1234:secret:prod/db-a1b2c3
curl -u "me:$API_TOKEN" https://example.com
curl -u user:password https://example.com
docker run -u 1000:1000 image curl https://example.com
machine example.com login me password <password>
grep "PASSWORD=" settings.env
login --password-stdin --token-file ./token2.txt
  --password PASSWORD  the password to log in with
SyntaxError: Unexpected token: punctuation
error reading token: permission denied
tests/test_auth.py::test_oauth2_token PASSED
--- PASS: TestOAuth2Login (0.01s)
KeyError: 'oauth2_token'
if line.startswith("-----BEGIN PRIVATE KEY-----"):⏎    return True
"""


def _rows(table):
    return [row.replace("⏎", "\n").replace("␛", "\x1b") for row in table.strip().split("\n")]


SECRETS, READABLE = _rows(SECRETS), _rows(READABLE)
