<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>SubmitEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="LogNotes"><s>my notes</s></a>
    <a n="EventTime"><s>2026-12-25T13:40:23</s></a>
    <a n="UserNotes"><s>user notes</s></a>
    <a n="SubmitHost"><s>&lt;127.0.0.1:43127?addrs=127.0.0.1-43127&amp;alias=node.pool.test&gt;</s></a>
    <a n="EventTypeNumber"><i>0</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>SubmitEvent</s></a>
    <a n="Cluster"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:40:24</s></a>
    <a n="SubmitHost"><s>&lt;127.0.0.1:43127?addrs=127.0.0.1-43127&amp;alias=node.pool.test&gt;</s></a>
    <a n="EventTypeNumber"><i>0</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>ExecuteEvent</s></a>
    <a n="Cluster"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="SlotName"><s>slot1_2@node.pool.test</s></a>
    <a n="EventTime"><s>2026-12-25T13:40:24</s></a>
    <a n="ExecuteHost"><s>&lt;127.0.0.1:46653?addrs=127.0.0.1-46653&amp;alias=node.pool.test&gt;</s></a>
    <a n="ExecuteProps"><c>
        <a n="Cpus"><i>1</i></a>
        <a n="Disk"><i>2048</i></a>
        <a n="GPUs"><i>0</i></a>
        <a n="Memory"><i>128</i></a>
        <a n="CondorScratchDir"><s>/srv/execute/dir_180</s></a>
    </c></a>
    <a n="EventTypeNumber"><i>1</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="Size"><i>45</i></a>
    <a n="MyType"><s>JobImageSizeEvent</s></a>
    <a n="Cluster"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:40:24</s></a>
    <a n="MemoryUsage"><i>5</i></a>
    <a n="EventTypeNumber"><i>6</i></a>
    <a n="ResidentSetSize"><i>4540</i></a>
</c>
<c>
    <a n="Cpus"><i>1</i></a>
    <a n="Disk"><i>2048</i></a>
    <a n="GPUs"><i>0</i></a>
    <a n="Proc"><i>0</i></a>
    <a n="Memory"><i>128</i></a>
    <a n="MyType"><s>JobTerminatedEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="DiskUsage"><i>1</i></a>
    <a n="EventTime"><s>2026-12-25T13:40:24</s></a>
    <a n="SentBytes"><r>0.0</r></a>
    <a n="MemoryUsage"><i>5</i></a>
    <a n="RequestCpus"><i>1</i></a>
    <a n="RequestDisk"><i>1</i></a>
    <a n="ReceivedBytes"><r>0.0</r></a>
    <a n="RequestMemory"><i>1</i></a>
    <a n="RunLocalUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="RunRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TotalSentBytes"><r>0.0</r></a>
    <a n="EventTypeNumber"><i>5</i></a>
    <a n="TotalLocalUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TimeExecuteUsage"><i>0</i></a>
    <a n="TotalRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TimeSlotBusyUsage"><i>0</i></a>
    <a n="TerminatedBySignal"><i>11</i></a>
    <a n="TerminatedNormally"><b v="f"/></a>
    <a n="TotalReceivedBytes"><r>0.0</r></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobEvictedEvent</s></a>
    <a n="Reason"><s>The job attribute OnExitRemove expression 'NumJobCompletions &gt; JobMaxRetries || ExitCode =?= 0' evaluated to FALSE</s></a>
    <a n="Cluster"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:40:24</s></a>
    <a n="SentBytes"><r>0.0</r></a>
    <a n="ReturnValue"><i>1</i></a>
    <a n="Checkpointed"><b v="f"/></a>
    <a n="ReceivedBytes"><r>0.0</r></a>
    <a n="RunLocalUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="RunRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="EventTypeNumber"><i>4</i></a>
    <a n="TerminatedNormally"><b v="t"/></a>
    <a n="TerminatedAndRequeued"><b v="t"/></a>
</c>
<c>
    <a n="Host"><s>&lt;127.0.0.1:39417?addrs=127.0.0.1-39417&amp;alias=node.pool.test&gt;</s></a>
    <a n="Proc"><i>0</i></a>
    <a n="Type"><i>2</i></a>
    <a n="MyType"><s>FileTransferEvent</s></a>
    <a n="Cluster"><i>3</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:40:24</s></a>
    <a n="EventTypeNumber"><i>40</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="Type"><i>3</i></a>
    <a n="MyType"><s>FileTransferEvent</s></a>
    <a n="Cluster"><i>3</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:40:24</s></a>
    <a n="EventTypeNumber"><i>40</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="Daemon"><s>starter</s></a>
    <a n="MyType"><s>RemoteErrorEvent</s></a>
    <a n="Cluster"><i>3</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="ErrorMsg"><s>STARTER at 127.0.0.1 failed to send file(s) to &lt;127.0.0.1:46239&gt;: |Error: reading from file /srv/execute/dir_185/nope: (errno 2) No such file or directory; SHADOW failed to receive file(s) from &lt;127.0.0.1:40869&gt;</s></a>
    <a n="EventTime"><s>2026-12-25T13:40:24</s></a>
    <a n="ExecuteHost"><s>slot1_1@node.pool.test</s></a>
    <a n="HoldReasonCode"><i>13</i></a>
    <a n="EventTypeNumber"><i>21</i></a>
    <a n="HoldReasonSubCode"><i>2</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobEvictedEvent</s></a>
    <a n="Reason"><s>Transfer output files failure at execution point slot1_1@node.pool.test while sending files to access point node. Details: reading from file /srv/execute/dir_185/nope: (errno 2) No such file or directory</s></a>
    <a n="Cluster"><i>3</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:40:24</s></a>
    <a n="SentBytes"><r>0.0</r></a>
    <a n="Checkpointed"><b v="f"/></a>
    <a n="ReceivedBytes"><r>4.343200000000000E+04</r></a>
    <a n="RunLocalUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="RunRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="EventTypeNumber"><i>4</i></a>
    <a n="TerminatedNormally"><b v="f"/></a>
    <a n="TerminatedAndRequeued"><b v="f"/></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobHeldEvent</s></a>
    <a n="Cluster"><i>3</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:40:24</s></a>
    <a n="HoldReason"><s>Transfer output files failure at execution point slot1_1@node.pool.test while sending files to access point node. Details: reading from file /srv/execute/dir_185/nope: (errno 2) No such file or directory</s></a>
    <a n="HoldReasonCode"><i>12</i></a>
    <a n="EventTypeNumber"><i>12</i></a>
    <a n="HoldReasonSubCode"><i>2</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobReleaseEvent</s></a>
    <a n="Reason"><s>via condor_release (by user alice)</s></a>
    <a n="Cluster"><i>3</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:40:31</s></a>
    <a n="EventTypeNumber"><i>13</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobDisconnectedEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:15:11</s></a>
    <a n="StartdAddr"><s>&lt;1.2.3.4:5&gt;</s></a>
    <a n="StartdName"><s>slot1@x</s></a>
    <a n="EventTypeNumber"><i>22</i></a>
    <a n="DisconnectReason"><s>Socket closed</s></a>
    <a n="EventDescription"><s>Job disconnected, attempting to reconnect</s></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobReconnectedEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:15:11</s></a>
    <a n="StartdAddr"><s>&lt;1.2.3.4:5&gt;</s></a>
    <a n="StartdName"><s>slot1@x</s></a>
    <a n="StarterAddr"><s>&lt;1.2.3.4:6&gt;</s></a>
    <a n="EventTypeNumber"><i>23</i></a>
    <a n="EventDescription"><s>Job reconnected</s></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobReconnectFailedEvent</s></a>
    <a n="Reason"><s>Job disconnected too long</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:15:11</s></a>
    <a n="StartdName"><s>slot1@x</s></a>
    <a n="EventTypeNumber"><i>24</i></a>
    <a n="EventDescription"><s>Job reconnect impossible: rescheduling job</s></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>ShadowExceptionEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Message"><s>boom</s></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-25T13:15:11</s></a>
    <a n="SentBytes"><r>1.000000000000000E+00</r></a>
    <a n="ReceivedBytes"><r>2.000000000000000E+00</r></a>
    <a n="EventTypeNumber"><i>7</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobAbortedEvent</s></a>
    <a n="Reason"><s>r</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-07-20T13:15:11</s></a>
    <a n="EventTypeNumber"><i>9</i></a>
</c>
<c>
    <a n="Cpus"><i>1</i></a>
    <a n="Disk"><i>2048</i></a>
    <a n="GPUs"><i>1</i></a>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobTerminatedEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="CpusUsage"><r>2.500000000000000E-01</r></a>
    <a n="DiskUsage"><i>45</i></a>
    <a n="EventTime"><s>2026-12-25T13:15:03</s></a>
    <a n="SentBytes"><r>0.0</r></a>
    <a n="RequestCpus"><i>1</i></a>
    <a n="RequestDisk"><i>45</i></a>
    <a n="RequestGPUs"><i>1</i></a>
    <a n="ReturnValue"><i>1</i></a>
    <a n="AssignedGPUs"><s>GPU-1</s></a>
    <a n="ReceivedBytes"><r>0.0</r></a>
    <a n="RunLocalUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="RunRemoteUsage"><s>Usr 1 02:00:00, Sys 0 00:00:00</s></a>
    <a n="TotalSentBytes"><r>0.0</r></a>
    <a n="EventTypeNumber"><i>5</i></a>
    <a n="TotalLocalUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TotalRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TerminatedNormally"><b v="t"/></a>
    <a n="TotalReceivedBytes"><r>0.0</r></a>
</c>
<c>
    <a n="Info"><s>hi there</s></a>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>GenericEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="EventTypeNumber"><i>8</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobSuspendedEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="NumberOfPIDs"><i>3</i></a>
    <a n="EventTypeNumber"><i>10</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>JobUnsuspendedEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="EventTypeNumber"><i>11</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="Daemon"><s>starter</s></a>
    <a n="MyType"><s>RemoteErrorEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="ErrorMsg"><s>a</s></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="ExecuteHost"><s>slot1@h</s></a>
    <a n="EventTypeNumber"><i>21</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>ClusterSubmitEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="SubmitHost"><s>&lt;h&gt;</s></a>
    <a n="EventTypeNumber"><i>35</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="Notes"><s>nn</s></a>
    <a n="MyType"><s>ClusterRemoveEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="NextRow"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="Completion"><i>-4</i></a>
    <a n="NextProcId"><i>3</i></a>
    <a n="EventTypeNumber"><i>36</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="Notes"><s>nn</s></a>
    <a n="MyType"><s>ClusterRemoveEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="NextRow"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="Completion"><i>-1</i></a>
    <a n="NextProcId"><i>3</i></a>
    <a n="EventTypeNumber"><i>36</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="Notes"><s>nn</s></a>
    <a n="MyType"><s>ClusterRemoveEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="NextRow"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="Completion"><i>0</i></a>
    <a n="NextProcId"><i>3</i></a>
    <a n="EventTypeNumber"><i>36</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="Notes"><s>nn</s></a>
    <a n="MyType"><s>ClusterRemoveEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="NextRow"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="Completion"><i>1</i></a>
    <a n="NextProcId"><i>3</i></a>
    <a n="EventTypeNumber"><i>36</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="Notes"><s>nn</s></a>
    <a n="MyType"><s>ClusterRemoveEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="NextRow"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="Completion"><i>2</i></a>
    <a n="NextProcId"><i>3</i></a>
    <a n="EventTypeNumber"><i>36</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="Notes"><s>nn</s></a>
    <a n="MyType"><s>ClusterRemoveEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="NextRow"><i>2</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="Completion"><i>2</i></a>
    <a n="NextProcId"><i>3</i></a>
    <a n="EventTypeNumber"><i>36</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>FactoryPausedEvent</s></a>
    <a n="Reason"><s>why</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="HoldCode"><i>3</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="PauseCode"><i>1</i></a>
    <a n="EventTypeNumber"><i>37</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>FactoryPausedEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="HoldCode"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="PauseCode"><i>2</i></a>
    <a n="EventTypeNumber"><i>37</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>FactoryPausedEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="HoldCode"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="PauseCode"><i>0</i></a>
    <a n="EventTypeNumber"><i>37</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>FactoryPausedEvent</s></a>
    <a n="Reason"><s>HoldCode 3</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="HoldCode"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="PauseCode"><i>0</i></a>
    <a n="EventTypeNumber"><i>37</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>FactoryResumedEvent</s></a>
    <a n="Reason"><s>why</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="EventTypeNumber"><i>38</i></a>
</c>
<c>
    <a n="Proc"><i>0</i></a>
    <a n="MyType"><s>FactoryResumedEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2024-03-05T10:00:00</s></a>
    <a n="EventTypeNumber"><i>38</i></a>
</c>
