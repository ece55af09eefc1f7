import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.util.List;
import javax.jms.Queue;
import javax.jms.XAConnection;
import javax.jms.XASession;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.junit.ClassRule;
import org.junit.Test;

/** An XA branch commits all of its work or none. ActiveMQ commits what is left of one that has lost a part. */
public class LostBranches {
  @ClassRule public static final Broker broker = new Broker();

  private final Queue out = Producers.queue("XA.OUT");
  private final Xid xid = Producers.xid();

  private XAConnection connect(String url) throws Exception {
    return (XAConnection) broker.track(new ActiveMQXAConnectionFactory(url));
  }

  private void work(XASession session, int startFlag, String text, int endFlag) throws Exception {
    session.getXAResource().start(xid, startFlag);
    Jms.send(session, out, List.of(text));
    session.getXAResource().end(xid, endFlag);
  }

  private void assertRolledBack(XASession session) throws Exception {
    var refusal = assertThrows(XAException.class, () -> session.getXAResource().prepare(xid));
    assertEquals(XAException.XA_RBROLLBACK, refusal.errorCode);
    Producers.assertHolds(Jms.autoAck(broker.connect()), out, List.of());
  }

  @Test
  public void aBranchThatIsJoinedAfterARestartIsRolledBack() throws Exception {
    XAConnection first = connect(broker.url());
    work(first.createXASession(), XAResource.TMNOFLAGS, "lost", XAResource.TMSUCCESS);
    broker.stop();
    broker.start();
    XASession second = connect(broker.url()).createXASession();
    work(second, XAResource.TMJOIN, "the rest", XAResource.TMSUCCESS);
    assertRolledBack(second);
  }

  @Test
  public void aFailoverClientReplaysAResumedBranchOnlyInPartAndIsRefused() throws Exception {
    XASession session = connect("failover:(" + broker.url() + ")?maxReconnectDelay=100").createXASession();
    work(session, XAResource.TMNOFLAGS, "lost", XAResource.TMSUSPEND);
    work(session, XAResource.TMRESUME, "replayed", XAResource.TMSUCCESS);
    broker.kill();
    broker.start();
    assertRolledBack(session);
  }

  @Test
  public void aFailoverClientThatReplaysAllOfABranchCommitsIt() throws Exception {
    XASession session = connect("failover:(" + broker.url() + ")?maxReconnectDelay=100").createXASession();
    work(session, XAResource.TMNOFLAGS, "replayed", XAResource.TMSUSPEND);
    broker.kill();
    broker.start();
    // An answer shows that the replay is over. The resume would make the client forget what it has to replay.
    session.getXAResource().recover(XAResource.TMSTARTRSCAN);
    work(session, XAResource.TMRESUME, "the rest", XAResource.TMSUCCESS);
    assertEquals(XAResource.XA_OK, session.getXAResource().prepare(xid));
    session.getXAResource().commit(xid, false);
    Producers.assertHolds(Jms.autoAck(broker.connect()), out, List.of("replayed", "the rest"));
  }
}
