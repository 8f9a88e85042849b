package diagnose

import (
	"fmt"
	"strings"
	"testing"
)

func TestPortNamesAsPeopleWriteThem(t *testing.T) {
	const want = "map[10.81.1.5:leaf1:Ethernet1/49 fd81::2:spine1:swp1]"
	for name, text := range map[string]string{
		"plain":      "10.81.1.5 leaf1:Ethernet1/49\nfd81::2 spine1:swp1\n",
		"name first": "leaf1:Ethernet1/49 10.81.1.5\nspine1 swp1 fd81::2\n",
		"Windows":    "\ufeff10.81.1.5\tleaf1:Ethernet1/49\r\n\r\nfd81::2\tspine1:swp1",
		"comments": "# rack 1\n10.81.1.5/30 leaf1:Ethernet1/49 # new\n" +
			"FD81:0::2/127 spine1:swp1\nfd81::2 spine1:swp1\n",
		"spreadsheet": "Fabric ports: hall 2\naddress;switch;port\n" +
			"\"10.81.1.5\";leaf1;Ethernet1/49\n;;\nfd81::2;spine1;swp1\n",
		"further columns": "Rack,Port,Switch name,IP address,MAC address,Port speed,Notes\n" +
			"r1,Ethernet1/49,leaf1,10.81.1.5,02:00:00:00:00:01,400G,\"new, was leaf2:swp1\"\n" +
			"r1,Ethernet1/50,leaf1,,,,spare\nr9,swp1,spine1,fd81::2\n",
		"both ends": "#\tDevice A\tPort A\tIP A\tLength\tDevice B\tPort B\tIP B\n" +
			"1\tleaf1\tEthernet1/49\t10.81.1.5/31\t3 m\tspine1\tswp1\tfd81::2\n",
		"one column for switch and port": "address;switch port;rack\n10.81.1.5;leaf1:Ethernet1/49;1\nfd81::2;spine1:swp1;2\n",
		"other headings":                 "IP,Leaf,Port\n10.81.1.5,leaf1,Ethernet1/49\nfd81::2,spine1,swp1\n",
		"a comment like a header":        "# address, switch, port\n10.81.1.5 leaf1 Ethernet1/49\nfd81::2 spine1:swp1\n",
		"two families":                   "switch,port,IPv4,IPv6\nleaf1,Ethernet1/49,10.81.1.5,-\nspine1,swp1,N/A,fd81::2\n",
	} {
		names, err := ReadPortNames(strings.NewReader(text))
		if err != nil || fmt.Sprint(names.byAddress) != want {
			t.Errorf("%s: got %v, %v", name, names, err)
		}
	}
}

func TestPortNamesThatAreRefused(t *testing.T) {
	var many strings.Builder
	for i := range maxPortNames + 1 {
		fmt.Fprintf(&many, "10.%d.%d.%d s:p\n", i>>16, i>>8&255, i&255)
	}
	for text, want := range map[string]string{
		"":                                     "names no port",
		"10.81.1 leaf1:swp1":                   `line 1: "10.81.1" is not an IP address`,
		"10.81.1.5 leaf1":                      `line 1: "leaf1" is not SWITCH:PORT`,
		"10.81.1.5 leaf1:swp1 spine1:swp1":     "is not SWITCH:PORT",
		"10.81.1.5 a:1\nleaf2 b:1":             `line 2: "leaf2" is not an IP address`,
		"10.81.1.5 a:1\n10.81.1.5 b:1":         "line 2: 10.81.1.5 is both a:1 and b:1",
		"10.81.1.5,rack3,leaf1,swp1":           "more columns needs a header",
		"ip,switch,port,ip,switch,port":        "line 1: the columns",
		"switch,port,ip,x\nleaf1,swp1,10.81.1": `line 2: "10.81.1" is not an IP address`,
		"switch,port,ip,x\n,swp2,10.81.1.5":    `line 2: "swp2" is not SWITCH:PORT`,
		many.String():                          "131072 ports at most",
	} {
		_, err := ReadPortNames(strings.NewReader(text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}
