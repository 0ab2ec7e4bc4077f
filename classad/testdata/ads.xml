<?xml version="1.0"?>
<!DOCTYPE classads SYSTEM "classads.dtd">
<classads>
<c>
    <a n="_u"><i>1</i></a>
    <a n="a_b"><i>1</i></a>
    <a n="aZ"><i>2</i></a>
    <a n="ClusterId"><i>1</i></a>
    <a n="E1"><e>a is b &amp;&amp;  -c &lt; 2.500000000000000E+00 || "x\\y&lt;" isnt 'q r' ?: 3 +  ~3 |  +4</e></a>
    <a n="EL"><l></l></a>
    <a n="Er"><er/></a>
    <a n="L"><l><i>1</i><r>2.500000000000000E+00</r><s>a</s><l></l><l><i>1</i><l><i>2</i></l></l><c>
        <a n="B"><c>
        </c></a>
        <a n="x"><i>1</i></a>
    </c><e>a + 1</e><un/><er/></l></a>
    <a n="N"><c>
        <a n="a"><s>s\\t</s></a>
        <a n="M"><l><i>1</i></l></a>
        <a n="z"><i>1</i></a>
    </c></a>
    <a n="Neg"><i>-5</i></a>
    <a n="Nest"><c>
        <a n="z"><c>
            <a n="z"><i>2</i></a>
            <a n="Longer"><i>1</i></a>
        </c></a>
        <a n="Longer"><i>1</i></a>
    </c></a>
    <a n="P"><e>(5)</e></a>
    <a n="Path"><s>C:\\dir\\</s></a>
    <a n="ProcId"><i>0</i></a>
    <a n="r1"><r>1.500000000000000E+00</r></a>
    <a n="r2"><r>1.000000000000000E+20</r></a>
    <a n="T"><b v="t"/></a>
    <a n="T1"><at>2024-01-01T00:00:00-00:00</at></a>
    <a n="U"><un/></a>
    <a n="Zed"><s>a\\b "q" &lt;&amp;&gt; ' \303\251 / x</s></a>
</c>
<c>
    <a n="ClusterId"><i>1</i></a>
    <a n="ProcId"><i>1</i></a>
</c>
</classads>
